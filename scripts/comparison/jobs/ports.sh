# shellcheck shell=bash
# shellcheck disable=SC2034 # stage.sh reads it
confine=launch
version() { ss --version && lsof -v 2>&1 | grep -m1 revision: && fuser --version 2>&1 | grep PSmisc; }

# stop_by TEXT starts a server in one shell, and stops it from another, which finds its pid with that text.
stop_by() {
  bash -c 'python3 -m http.server --bind 127.0.0.1 "$PORT" >/dev/null 2>&1 &'
  curl -sf --retry 60 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$PORT" >/dev/null
  bash -c "kill \$($1)"
  while curl -sf "http://127.0.0.1:$PORT" >/dev/null; do sleep 0.1; done
  echo stopped
}

job() {
  stop_by "lsof -ti tcp:$PORT"
  stop_by "ss -ltnp sport $PORT | grep -oP 'pid=\K[0-9]+'"
  stop_by "fuser $PORT/tcp 2>/dev/null"
}
