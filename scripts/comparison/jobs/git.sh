# shellcheck shell=bash
version() { git --version && git lfs version; }

# The workspace's repository is read-only under the default profile, so the commits are made in a clone.
prepare() {
  git lfs install && git lfs track '*.bin'
  seq 1000 >data.bin && echo first >README && git add . && git commit -qm first
}

job() {
  echo second >>README
  touch data.bin
  git status --short
  git diff --stat
  git log --format=%s
  git lfs ls-files
  local scratch
  scratch=$(mktemp -d)
  git clone -q "file://$PWD" "$scratch/clone" && cd "$scratch/clone" || return
  wc -l data.bin
  git switch -qc topic && seq 5 >more.bin && git add . && git commit -qm second
  git switch -q main && echo text >notes && git add . && git commit -qm third
  git rebase -q main topic && git gc -q && git fsck && git lfs fsck
  git worktree add -q ../tree main
  git log --format=%s
  rm -rf "$scratch"
}
