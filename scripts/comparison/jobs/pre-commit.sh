# shellcheck shell=bash
version() { pre-commit --version; }

# hook NAME makes a repository with one hook, and adds it to the project's.
hook() {
  git init -q "$HOME/$1" && pushd "$HOME/$1" || return
  echo "[{id: $1, name: $1, entry: check, language: script, verbose: true}]" >.pre-commit-hooks.yaml
  printf '#!/bin/sh\necho checked "$@"\n' >check && chmod +x check
  git add . && git commit -qm hook
  echo "- {repo: $PWD, rev: $(git rev-parse HEAD), hooks: [{id: $1}]}" >>"$HOME/project/.pre-commit-config.yaml"
  popd || return
}

# The hook's own repository goes, so that only the user's store has it.
prepare() {
  echo repos: >.pre-commit-config.yaml
  hook first
  git add . && git commit -qm first
  pre-commit install-hooks
  rm -rf ~/first
}

job() { pre-commit run --all-files | grep -v duration; }
