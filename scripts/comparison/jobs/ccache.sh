# shellcheck shell=bash
version() { ccache --version | sed 1q; }

job() {
  echo 'int main(void) { return 0; }' >main.c
  ccache gcc -c main.c && rm main.o && ccache gcc -c main.c
  ccache --print-stats | grep -E '^(cache_miss|(direct|preprocessed)_cache_hit)\s+1'
}
