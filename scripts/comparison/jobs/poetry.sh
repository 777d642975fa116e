# shellcheck shell=bash
version() { poetry --version; }

prepare() {
  printf '[tool.poetry]\npackage-mode = false\n' >pyproject.toml
  poetry install
  echo 'N = 42' >"$(poetry run python -c 'import site; print(site.getsitepackages()[0])')/answer.py"
}

job() { poetry run python -c 'import answer; print(answer.N)'; }
