# shellcheck shell=bash
# $BASH_ENV under `sbx-shell launch`. It confines the shell, and then loads the user's own $BASH_ENV.

# If sbx-shell cannot even start it prints nothing, and `eval` of nothing would succeed.
_sbx_users_own=
builtin eval "$("${BASH_SOURCE[0]%/*}/../../../bin/sbx-shell" launched bash $$ || builtin echo 'exit 125')" ||
  builtin exit 125

# bash expands the value of BASH_ENV as it would in double quotes.
builtin eval "_sbx_users_own=\"${_sbx_users_own//\"/\\\"}\""
# shellcheck disable=SC1090
if [[ -e $_sbx_users_own ]]; then builtin source "$_sbx_users_own"; fi
builtin unset _sbx_users_own
