# shellcheck shell=bash
version() { redis-server --version; }

job() {
  redis-server --port "$PORT" --unixsocket "$PWD/redis.sock" --appendonly yes >&2 &
  for _ in {1..600}; do
    if redis-cli -p "$PORT" ping >&2; then break; fi
    sleep 0.1
  done
  redis-cli -p "$PORT" set n 41
  redis-cli -s redis.sock incr n
  redis-benchmark -p "$PORT" -q -n 2000 -k 0 -t incr >&2
  redis-cli -p "$PORT" get counter:__rand_int__
  redis-cli -p "$PORT" shutdown save
  wait $!
  redis-check-rdb dump.rdb | grep -o 'RDB looks OK'
}
