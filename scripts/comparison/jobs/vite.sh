# shellcheck shell=bash
version() { "$STORE/vite/node_modules/.bin/vite" --version; }

prepare() { cp -r "$STORE/vite/node_modules" .; }

page() { curl -sf --retry 60 --retry-delay 1 --retry-connrefused "http://localhost:$PORT/$1"; }

job() {
  echo '{"type": "module"}' >package.json
  echo '<script type="module" src="/main.ts"></script>' >index.html
  echo 'const n: number = 41; document.title = "n" + n' >main.ts
  node_modules/.bin/vite --port "$PORT" --strictPort >&2 &
  page main.ts | grep -o 'n = 41'
  # The server must see the edit.
  for _ in {1..60}; do
    sed -i s/41/42/ main.ts && sleep 1
    if page main.ts | grep -o 'n = 42'; then break; fi
  done
  kill $!
  node_modules/.bin/vite build >&2
  grep -oh n42 dist/assets/*.js
}
