# shellcheck shell=bash
# $BASH_ENV under `sbx-shell launch`. It confines the shell, and then loads the user's own $BASH_ENV.

# If sbx-shell cannot even start it prints nothing, and `eval` of nothing would succeed. So the code ends in a proof.
_sbx_users_own=
_sbx_hooked=
builtin eval "$("${BASH_SOURCE[0]%/*}/../../../bin/sbx-shell" launched bash $$ && builtin echo $'\n_sbx_hooked=1')"
[[ -n $_sbx_hooked ]] || builtin exit 125

# bash expands the value of BASH_ENV as it would in double quotes.
builtin eval "_sbx_users_own=\"${_sbx_users_own//\"/\\\"}\""
# shellcheck disable=SC1090
if [[ -e $_sbx_users_own ]]; then builtin source "$_sbx_users_own"; fi
builtin unset _sbx_users_own _sbx_hooked
