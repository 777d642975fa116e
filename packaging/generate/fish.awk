function quoted(string) { return "'" replaced(replaced(string, "\\", "\\\\"), "'", "\\'") "'" }

function value_options(values) {
  if (values == ":folders") return " -x -a '(__fish_complete_directories)'"
  if (values ~ /:files$/) return " -r -F -a " quoted(trimmed(replaced(values, ":files", "")))
  return " -x -a " quoted(values)
}

function write_command(c,    words, start, valued, n, names, count) {
  split(c, words, " ")
  for (n = 1; n <= flags[c]; n++) if (value[c, n] != "") valued = trimmed(valued " " short[c, n]) " " long[c, n]
  print "set -g __sbx_valued_" replaced(replaced(c, " ", "_"), "-", "_") " " trimmed(valued)
  start = "complete -c " words[1] " -n '__sbx_takes_flags " c "'"
  for (n = 1; n <= flags[c]; n++) {
    print start (short[c, n] == "" ? "" : " -s " substr(short[c, n], 2)) " -l " substr(long[c, n], 3) \
          (value[c, n] == "" ? "" : value_options(values_of(c, n))) " -d " quoted(text[c, n])
  }
  if (operands_of(c) == ":command") {
    print "complete -c " words[1] " -n '__sbx_operands " c " >/dev/null' -f -a '(__sbx_command " c ")'"
    return
  }
  count = split(operands_of(c), names, " ")
  for (n = 1; n <= count; n++) print start " -f -a " names[n] " -d " quoted(summary[c " " names[n]])
}

function expand(name, argument,    i) { for (i = 1; i <= commands; i++) write_command(command[i]) }
