#!/bin/bash
# Runs the commands of a page of the manual in one shell, as tests/e2e/project/test_manual.py does, but with no Python.
# A command in a `sh` block must succeed. One in a `console` block must print what follows it, where … is any text.
output=$(mktemp) language='' command='' shown='' count=0
trap 'rm -f "$output"' EXIT

fail() { printf 'follow_page: %s\n' "$1" >&2 && exit 1; }

run() {
  echo "\$ $1"
  ((++count))
  eval "$1" >"$output" 2>&1 </dev/null
  local status=$?
  cat "$output"
  return $status
}

check_shown() {
  [[ $command ]] || return 0
  run "$command"
  local pattern=${shown//[\\*?[(]/\\&}
  pattern=${pattern//…$'\n'/*}
  # shellcheck disable=SC2053 # it is a pattern
  [[ $(cat "$output" && echo .) == ${pattern//…/*}. ]] || fail "the page shows this instead:"$'\n'"$shown"
  command=''
}

mapfile -t lines <"$1" || exit
for line in "${lines[@]}"; do
  case $language:$line in
    *:'```'*) check_shown && language=${line#'```'} ;;
    sh:./dev\ *) ;; # sbx is built and installed already
    sh:*) run "$line" || fail "that failed" ;;
    console:'$ '*) check_shown && command=${line#'$ '} shown='' ;;
    console:*) shown+=$line$'\n' ;;
  esac
done
((count)) || fail "$1 has no commands"
echo "follow_page: $count commands did what the page says"
