#!/usr/bin/env bash
# stage.sh HOST SCRIPT FUNCTION [ARG...]: makes a home and a workspace here, and calls one of the script's functions.
# The script's `prepare`, if it has one, runs first and always unconfined.
set -euo pipefail
host=$1 script=$2 top=$PWD
shift 2

# Credentials that the default profile hides, as in a real home.
mkdir -p home/.ssh home/.config/gh home/project
echo private >home/.ssh/key
echo fund=false >home/.npmrc
echo 'machine example.org login me password private' >home/.netrc
printf '[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n' >home/.gitconfig
cd home/project
git init -q

# shellcheck disable=SC2016 # the inner shell expands it
call=(bash -euo pipefail -c 'prepare() { :; }; source "$0"; "$@"' "$script")
[[ $1 == version ]] || "${call[@]}" prepare >&2
case $host in
  native) exec "${call[@]}" "$@" ;;
  plain) exec sbx run --report "$top/report.json" -- "${call[@]}" "$@" ;;
  *) exec as-host "$host" sbx run --report "$top/report.json" -- "${call[@]}" "$@" ;;
esac
