# shellcheck shell=bash
version() { pnpm --version; }

environment() { export PATH=$STORE/pnpm/node_modules/.bin:$PATH npm_config_update_notifier=false; }

pack() {
  mkdir -p package
  echo "{\"name\": \"$1\", \"version\": \"1.0.0\", \"bin\": \"index.js\"}" >package/package.json
  printf '#!/usr/bin/env node\nconsole.log("%s")\n' "$1" >package/index.js
  tar czf "$1.tgz" package
}

# A purge would take the mark with it.
prepare() {
  pack outside && pack inside && pack again && rm -r package
  echo '{"scripts": {"test": "outside && inside"}}' >package.json
  pnpm add ./outside.tgz
  echo kept >node_modules/.pnpm/mark
}

job() {
  pnpm add ./inside.tgz >&2
  pnpm install >&2
  pnpm --silent test
  mkdir new && echo {} >new/package.json
  pnpm -C new add "$PWD/inside.tgz" >&2
}

finish() {
  pnpm install >&2
  pnpm add ./again.tgz >&2
  pnpm -C new add "$PWD/again.tgz" >&2
  pnpm exec again
  cat node_modules/.pnpm/mark
}
