# shellcheck shell=bash
version() { gcc -dumpfullversion; }

# finds SANITIZER REPORT CODE
finds() {
  printf '#include <pthread.h>\n#include <stdlib.h>\n%s\n' "$3" | gcc -g -w -fsanitize="$1" -x c - -o app
  setarch -R ./app 2>report || true
  grep -om1 "$2" report
}

job() {
  finds address heap-use-after-free 'int main() { char* p = malloc(1); free(p); return *p; }'
  finds address 'detected memory leaks' 'int main() { for (int i = 0; i < 9; i++) *(char*)malloc(42) = 0; }'
  finds undefined 'signed integer overflow' 'int main(int n) { return n + 2147483647; }'
  finds thread 'data race' 'int n; void* add(void* _) { n++; }
    int main() { pthread_t t; pthread_create(&t, 0, add, 0); usleep(200000); n++; pthread_join(t, 0); }'
}
