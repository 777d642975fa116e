# shellcheck shell=bash
# Confines the bash that sources it. The arguments are the path of sbx and then the options.
# The line that `sbx-shell init` prints ends the shell unless this returns 0.
# `builtin` keeps the user's functions and aliases out of it.

# The first test spares a fork. A job that has ended but is not yet reported passes only that one.
if builtin jobs %% >/dev/null 2>&1 && [[ -n $(builtin jobs -pr && builtin jobs -ps) ]]; then
  builtin echo 'sbx: cannot confine a shell that has jobs: they would stay outside' >&2
  builtin return 1
fi

if ! builtin enable -f "${BASH_SOURCE[0]%/*}/sbx_bash.so" sbx_confine; then
  builtin echo 'sbx: this bash cannot load the module; start it with sbx run instead' >&2
  builtin return 1
fi

# It returns in a confined copy of this shell. $- tells whether the shell is interactive.
builtin sbx_confine "$1" "-$-" "${@:2}" || builtin return
builtin enable -d sbx_confine

# At a prompt, each command line is a step of the journal. A late element of the array outlasts a plain assignment.
if [[ $- == *i* ]]; then
  _sbx_end_step() {
    builtin local line
    line=$(HISTTIMEFORMAT='' builtin history 1)
    line=${line#*[0-9][ *] }
    "$1" step "${line:0:2000}"
  }
  builtin printf -v 'PROMPT_COMMAND[99]' '_sbx_end_step %q' "$1-shell"
fi

# shellcheck disable=SC2154 # the module sets it
builtin eval "$_sbx_changes" && builtin unset _sbx_changes
