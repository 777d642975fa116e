# shellcheck shell=bash
version() { valgrind --version; }

job() {
  printf '#include <stdlib.h>\nint main(void) { return malloc(42) == 0; }\n' >main.c
  gcc -g main.c -o app
  valgrind --leak-check=full ./app 2>&1 | grep -o 'definitely lost: 42 bytes'
  valgrind -q --tool=callgrind --callgrind-out-file=calls ./app
  grep -c '^summary' calls
}
