# shellcheck shell=bash
version() { strace --version | sed 1q; }

job() {
  strace -f -o trace -e trace=mkdir,mkdirat sh -c 'mkdir made; true'
  grep -o '"made".*' trace
  strace -f --seccomp-bpf -o trace -e trace=chdir env -C made true
  grep -o '"made".*' trace
}
