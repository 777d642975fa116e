# shellcheck shell=bash
version() { gdb --version | sed 1q; }

job() {
  cat >main.c <<'END'
#include <pthread.h>
static void* work(void* n) { return n; }
int main(void) { pthread_t t; pthread_create(&t, 0, work, (void*)42); return pthread_join(t, 0); }
END
  gcc -g main.c -o app
  gdb -q -batch -ex 'break work' -ex run -ex 'print (long)n' -ex 'gcore core' -ex continue ./app | tee -a /dev/stderr |
    grep -oE '= 42|exited normally'
  gdb -q -batch -ex 'print (long)n' ./app core | grep -o '= 42'
}
