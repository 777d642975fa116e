# shellcheck shell=bash
# suite NAME [TEST...]: runs one of CPython's test suites, or only those tests of it, and leaves results.xml.
suite() {
  local options=() test
  for test in "${@:2}"; do options+=(--match "$test"); done
  # A network namespace does not contain vsock, so those tests would reach the real machine.
  options+=(--ignore '*VSOCK*')
  # New kernels have no UDP-Lite, and the errors of those tests then crash the runner.
  options+=(--ignore '*UDPLITE*')
  python3 -m test --verbose --timeout 1200 --junit-xml "$PWD/results.xml" "${options[@]}" "$1"
}
