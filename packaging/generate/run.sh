#!/bin/sh
# usage: run.sh OUTPUT VERSION BIN [EMULATOR...]
# Writes the manual pages and completions into OUTPUT. Their flags and subcommands come from the --help of the programs
# in BIN, and the profile's keys from docs/profiles.md, so that none can drift.
set -eu
here=$(dirname "$0") output=$1 version=$2 bin=$3
shift 3
mkdir -p "$output"
help=$output/help.txt

for program in sbx sbx-shell sbx-shim; do
  text=$("$@" "$bin/$program" --help)
  printf '@ %s\n%s\n' "$program" "$text"
  for name in $(printf '%s\n' "$text" | awk '/^  [a-z]+  / { print $1 }'); do
    text=$("$@" "$bin/$program" "$name" --help)
    # `sbx-shell init` prints its help into a pipe as shell comments.
    printf '@ %s %s\n%s\n' "$program" "$name" "$text" | sed 's/^# \{0,1\}//'
  done
done >"$help"

profiles=$(cd "$here/../../profiles" && echo *.toml | sed 's/\.toml//g')
# fill WRITER TEMPLATE FILE
fill() {
  mkdir -p "$(dirname "$output/$3")"
  awk -v help="$help" -v version="$version" -v profiles="$profiles" -v keys="$here/../../docs/profiles.md" \
    -f "$here/help.awk" -f "$here/$1.awk" "$here/../$2" >"$output/$3"
}

for page in sbx.1 sbx-shell.1 sbx-shim.1 sbx-profile.5; do fill man "man/$page.in" "man/man${page##*.}/$page"; done
fill bash completions/sbx.bash bash-completion/completions/sbx
fill zsh completions/sbx.zsh zsh/site-functions/_sbx
fill fish completions/sbx.fish fish/vendor_completions.d/sbx.fish
# bash and fish look for a file with the program's name.
for program in sbx-shell sbx-shim; do
  ln -sf sbx "$output/bash-completion/completions/$program"
  ln -sf sbx.fish "$output/fish/vendor_completions.d/$program.fish"
done
rm "$help"
