# shellcheck shell=bash
version() { corepack --version; }

environment() { export PATH=$STORE/corepack/node_modules/.bin:$PATH COREPACK_ENABLE_AUTO_PIN=0; }

prepare() {
  mkdir -p ~/.cache/node && cp -r "$STORE/corepack/home" ~/.cache/node/corepack
  touch yarn.lock
}

job() {
  corepack yarn --version
  echo '{"packageManager": "yarn@1.22.22", "scripts": {"answer": "echo 42"}}' >package.json
  corepack yarn --silent answer
}
