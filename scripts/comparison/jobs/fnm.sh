# shellcheck shell=bash
version() { fnm --version; }

prepare() {
  local version=~/.local/share/fnm/node-versions/v1.2.3/installation
  mkdir -p $version/bin
  printf '#!/bin/sh\necho chosen\n' >$version/bin/node && chmod +x $version/bin/node
}

job() {
  eval "$(fnm env --shell bash)"
  fnm use 1.2.3 >&2
  node
}
