# shellcheck shell=bash disable=SC2034 # stage.sh reads the flags
flags=(-p dev)
version() { git --version && pre-commit --version; }

# The user has an edit of their own in a protected file.
prepare() {
  echo 'repos: [{repo: local, hooks: [{id: a, name: no drafts, language: pygrep, entry: draft, files: txt}]}]' \
    >.pre-commit-config.yaml
  mkdir .vscode && echo '{}' >.vscode/settings.json
  echo one | tee a.txt >b.txt && git add . && git commit -qm first
  pre-commit install
  git switch -qc team && echo '[]' >.vscode/settings.json && git commit -qam team && git switch -q main
  echo >>.vscode/settings.json
}

job() {
  pre-commit install
  echo two >>a.txt && echo draft >>b.txt && git add a.txt && git commit -qm staged
  git status --short
  git commit -qam refused || echo refused
  git stash -q && git switch -q team && git switch -q main && git stash pop -q
  sed -i s/draft/final/ b.txt && git commit -qam all
  git log --format=%s --name-only
}
