# shellcheck shell=bash
# Completion for sbx, sbx-shell and sbx-shim.

# Sets operands, switches and values for "PROGRAM [SUBCOMMAND]".
_sbx_grammar() {
  case $1 in
    # @GRAMMAR@
    *) return 1 ;;
  esac
}

# Adds the completions of $current from a list of words, ":files", ":folders" and ":command".
_sbx_offer() {
  local kind
  for kind in $1; do
    case $kind in
      :files | :folders)
        compopt -o filenames 2>/dev/null
        [[ $kind == :files ]] && kind='file' || kind=directory
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -A "$kind" -- "$current")
        ;;
      :command) mapfile -t COMPREPLY < <(compgen -c -- "$current") ;;
      "$current"*) COMPREPLY+=("$kind") ;;
    esac
  done
}

_sbx() {
  local name=${1##*/} current=$2 at=1 word flag='' flags_ended='' operands switches
  local -A values
  COMPREPLY=()
  if [[ $name != sbx-shim ]] && ((COMP_CWORD > 1)); then name+=" ${COMP_WORDS[at++]}"; fi
  _sbx_grammar "$name" || return 0

  for (( ; at < COMP_CWORD; at++)); do
    word=${COMP_WORDS[at]}
    if [[ $word == [=:] ]]; then
      # bash splits words at these: --git=commit, or db:5432.
      flag=${flag:-within-a-value}
    elif [[ $flag ]]; then
      flag=
    elif [[ $word == -- && ! $flags_ended ]]; then
      flags_ended=yes
    elif [[ $word == -* && ! $flags_ended ]]; then
      if [[ ${values[$word]+set} ]]; then flag=$word; fi
    elif [[ $operands == :command ]]; then
      break
    else
      operands=:files
    fi
  done

  if [[ $flag ]]; then
    _sbx_offer "${values[$flag]-}"
  elif ((at == COMP_CWORD)) && [[ $current == -* && ! $flags_ended ]]; then
    _sbx_offer "$switches ${!values[*]}"
  elif [[ $operands == :command ]] && declare -F _command_offset >/dev/null; then
    _command_offset "$at"
  elif ((at < COMP_CWORD)); then
    _sbx_offer :files
  else
    _sbx_offer "$operands"
  fi
}

complete -F _sbx sbx sbx-shell sbx-shim
