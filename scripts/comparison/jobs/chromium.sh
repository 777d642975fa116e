# shellcheck shell=bash
version() { chromium --version; }

# Chromium's own sandbox is made of new namespaces, which sbx refuses. Playwright turns it off in the same way.
browse() {
  chromium --headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE localhost' "$@"
}

job() {
  echo '<body><script>document.body.append(6 * 7 + "!")</script>' >index.html
  python3 -m http.server --bind 127.0.0.1 "$PORT" >&2 &
  curl -sf --retry 60 --retry-delay 1 --retry-connrefused "http://localhost:$PORT" >&2
  browse --dump-dom "http://localhost:$PORT" | grep -o '42!'
  browse --user-data-dir="$PWD/profile" --screenshot=page.png "http://localhost:$PORT" >&2
  head -c 4 page.png | tail -c 3
  kill $!
}
