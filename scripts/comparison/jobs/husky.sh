# shellcheck shell=bash disable=SC2034 # stage.sh reads the flags
flags=(-p dev)
version() { grep -h '"version"' "$STORE"/husky/node_modules/{husky,lint-staged}/package.json; }

prepare() {
  cp -r "$STORE"/husky/{node_modules,package.json,package-lock.json} .
  npm pkg set scripts.prepare=husky
  echo '{"*.txt": "sed -i s/draft/final/"}' >.lintstagedrc
  echo node_modules >.gitignore
  mkdir .husky && echo 'lint-staged --quiet' >.husky/pre-commit
  echo draft >a.txt && seq 20 >b.txt && git add . && git commit -qm first
  npm run prepare
}

job() {
  npm install --offline --no-audit >&2
  echo draft >>a.txt && git commit -qam all
  # lint-staged puts the unstaged half aside.
  sed -i 1idraft b.txt && git add b.txt && echo unstaged >>b.txt && git commit -qm half
  git show @:a.txt @:b.txt | grep -c final
  git status --short
  git stash list
}
