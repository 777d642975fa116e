# shellcheck shell=bash
version() { hf version; }

environment() { export HF_HUB_OFFLINE=1; }

prepare() {
  local model=~/.cache/huggingface/hub/models--example--tiny commit=0123456789012345678901234567890123456789
  mkdir -p $model/{blobs,refs,snapshots/$commit}
  printf %s $commit >$model/refs/main
  echo '{"answer": 42}' >$model/blobs/a1
  ln -s ../../blobs/a1 $model/snapshots/$commit/config.json
  echo hf_0123456789abcdefghijklmnopqrstuvwx >~/.cache/huggingface/token
}

job() { cat "$(hf download --quiet example/tiny config.json)"; }
