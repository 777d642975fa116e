# shellcheck shell=bash
version() { just --version; }

# A recipe with a shebang is run from a file in the runtime folder.
job() {
  printf 'answer:\n  #!/bin/sh\n  expr 6 + 36\n' >justfile
  just answer
}
