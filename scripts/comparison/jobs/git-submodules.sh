# shellcheck shell=bash disable=SC2034 # stage.sh reads the flags
flags=(-p dev)
version() { git --version; }

prepare() {
  git config --global protocol.file.allow always
  git init -q /tmp/lib && echo lib >/tmp/lib/file && git -C /tmp/lib add . && git -C /tmp/lib commit -qm lib
  mkdir docs src && touch docs/page src/code
  git submodule -q add /tmp/lib lib && git add . && git commit -qm first
  git worktree add -q --detach old
  git submodule -q deinit --all && rm -rf .git/modules
}

job() {
  git submodule -q update --init && cat lib/file
  (cd lib && echo more >>file && git commit -qam inside)
  git commit -qam moved
  git worktree remove old && git worktree list | wc -l
  git sparse-checkout set src && ls
  git sparse-checkout disable && ls
}

finish() { git fsck && git -C lib log --format=%s && git status --short; }
