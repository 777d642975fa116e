#compdef sbx sbx-shell sbx-shim

# _arguments puts options for compadd before the words.
_sbx_word_or_file() {
  local -a ignored
  zparseopts -D -a ignored J: V: X: x: M: F: o: 1 2 n
  _alternative "names:name:($*)" 'files:file:_files'
}

local name=$service
local -a specs options
if [[ $name != sbx-shim ]] && ((CURRENT > 2)); then
  name+=" $words[2]"
  shift words
  ((CURRENT--))
fi

case $name in
  # @GRAMMAR@
  *) return 1 ;;
esac

_arguments -S $options : $specs
