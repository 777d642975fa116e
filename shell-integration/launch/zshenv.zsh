# $ZDOTDIR/.zshenv under `sbx-shell launch`. It confines the shell, and then loads the user's own files.

# %x is this file. If sbx-shell cannot even start it prints nothing, and `eval` of nothing would succeed. So the code
# ends in a proof, which is looked at even if zsh gives this file up for want of a fork.
_sbx_users_own=
_sbx_hooked=
{
  builtin eval "$("${${(%):-%x}:h:h:h:h}/bin/sbx-shell" launched zsh $$ && builtin echo $'\n_sbx_hooked=1')"
} always {
  [[ -n $_sbx_hooked ]] || builtin exit 125
}

# zsh looks at ZDOTDIR anew for each later file. The policy may have dropped the user's value, so it is set again.
if [[ -n $_sbx_users_own && -z ${ZDOTDIR-} ]]; then ZDOTDIR=$_sbx_users_own; fi
if [[ -e ${_sbx_users_own:-$HOME}/.zshenv ]]; then builtin source "${_sbx_users_own:-$HOME}/.zshenv"; fi
builtin unset _sbx_users_own _sbx_hooked
