# shellcheck shell=bash
version() { uv --version; }

job() {
  export UV_OFFLINE=1
  uv init -q --lib answer
  uv build -q --wheel answer
  uv init -q app && cd app || return
  uv add -q --no-workspace ../answer/dist/*.whl
  uv run -q python -c 'import answer; print(answer.hello())'
}
