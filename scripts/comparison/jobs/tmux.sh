# shellcheck shell=bash
version() { tmux -V; }

shows() {
  for _ in {1..600}; do
    if tmux capture-pane -p | grep -om1 "$1"; then return; fi
    sleep 0.1
  done
  return 1
}

job() {
  export TMUX_TMPDIR=$PWD
  tmux new-session -d bash --norc
  # shellcheck disable=SC2016 # the pane's shell expands it
  tmux send-keys 'echo $((6 * 7))a >/dev/tty; sh -c "echo $((6 * 7))b; exec sleep 600"' Enter
  shows 42a && shows 42b
  tmux send-keys C-z
  shows Stopped
  tmux kill-server
}
