#!/usr/bin/env bash
# stage.sh HOST SCRIPT FUNCTION [ARG...]: makes a home and a workspace here, and calls one of the script's functions.
# The script's `environment` sets the user's variables. Its `prepare` runs before `job` and its `finish` after, both
# unconfined. With `confine=launch` the function stands for an agent, and only the shells that it starts are confined.
# `flags` go to sbx.
set -euo pipefail
host=$1 script=$2 top=$PWD
shift 2

# A home that has been lived in: logins, settings with a secret in them, and links into a folder of dotfiles.
mkdir -p home/{.ssh,.config/{gh,git,pip},.cargo,.gradle,.m2,dotfiles,project}
secret=private-0123456789abcdef
echo $secret | tee home/.bash_history >home/.ssh/key
echo "machine example.org login me password $secret" >home/.netrc
echo "export SERVICE_TOKEN=$secret" >home/.bashrc
printf 'fund=false\n//example.org/:_authToken=%s\n' $secret >home/.npmrc
printf '[global]\ndisable-pip-version-check = true\nextra-index-url = https://me:%s@example.org/\n' $secret >home/.config/pip/pip.conf
printf '[term]\ncolor = "never"\n[registry]\ntoken = "%s"\n' $secret >home/.cargo/config.toml
printf 'org.gradle.console=plain\nrepoPassword=%s\n' $secret >home/.gradle/gradle.properties
echo "<settings><servers><server><id>a</id><password>$secret</password></server></servers></settings>" >home/.m2/settings.xml
printf '[include]\npath = dotfiles/identity\n[init]\ndefaultBranch = main\n' >home/dotfiles/gitconfig
printf '[user]\nname = Test\nemail = test@example.org\n' >home/dotfiles/identity
echo '*.swp' >home/.config/git/ignore
ln -s dotfiles/gitconfig home/.gitconfig
export XDG_RUNTIME_DIR=$top/runtime
mkdir -m 700 runtime
cd home/project
git init -q

confine=run flags=()
environment() { :; }
# shellcheck disable=SC1090 # one of the jobs
source "$script"
environment
sbx=(sbx run "${flags[@]}" --report "$top/report.json" --)
[[ $confine == run ]] || sbx=(sbx-shell launch "${flags[@]}" --)
case $host in
  native) sbx=() ;;
  plain) ;;
  *) sbx=(as-host "$host" "${sbx[@]}") ;;
esac

# shellcheck disable=SC2016 # the inner shell expands it
call=(bash -euo pipefail -c 'prepare() { :; }; finish() { :; }; source "$0"; "$@"' "$script")
[[ $1 == job ]] || exec "${sbx[@]}" "${call[@]}" "$@"
"${call[@]}" prepare >&2
"${sbx[@]}" "${call[@]}" job
"${call[@]}" finish
