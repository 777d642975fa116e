# Confines the zsh that sources it. The arguments are the path of sbx and then the options.
# The line that `sbx-shell init` prints ends the shell unless this returns 0.
# `builtin` keeps the user's functions and aliases out of it.

# An anonymous function gives local variables and options, and leaves no name behind.
() {
  builtin emulate -L zsh

  # The first test spares loading a module. A job that has ended but is not yet reported passes only that one.
  if builtin jobs %% >/dev/null 2>&1 && [[ -n ${(@)jobstates:#done:*} ]]; then
    builtin echo 'sbx: cannot confine a shell that has jobs: they would stay outside' >&2
    builtin return 1
  fi

  # $- tells whether the shell is interactive.
  local -a module_path _sbx_words
  local _sbx_changes
  module_path=("${1:h:h}/lib/sbx")
  _sbx_words=("$1" "-$-" "${@:2}")

  # It returns in a confined copy of this shell.
  if ! builtin zmodload sbx_zsh; then
    builtin echo 'sbx: this zsh cannot load the module; start it with sbx run instead' >&2
    builtin return 1
  fi
  builtin zmodload -u sbx_zsh

  # At a prompt, each command line is a step of the journal.
  if [[ -o interactive ]]; then
    builtin typeset -g _sbx_line _sbx_program=$1-shell
    _sbx_note_line() { _sbx_line=${1:0:2000} }
    _sbx_end_step() { "$_sbx_program" step "$_sbx_line" }
    builtin typeset -ga preexec_functions precmd_functions
    preexec_functions+=(_sbx_note_line)
    precmd_functions+=(_sbx_end_step)
  fi
  builtin eval "$_sbx_changes"
} "$@"
