function quoted(string) { return "'" replaced(string, "'", "'\\''") "'" }

function escaped(string) { return replaced(replaced(replaced(string, "[", "\\["), "]", "\\]"), ":", "\\:") }

function action(values) {
  if (values == ":folders") return "_files -/"
  if (values == ":files") return "_files"
  if (values ~ /:files$/) return "_sbx_word_or_file " replaced(values, " :files", "")
  return values == "" ? " " : "(" values ")"
}

function write_spec(spec) { print "      " quoted(spec) }

function write_flag(c, n, spelling, joiner) {
  if (spelling == "") return
  if (value[c, n] == "") write_spec(spelling "[" escaped(text[c, n]) "]")
  else write_spec("*" spelling joiner "[" escaped(text[c, n]) "]:" escaped(value[c, n]) ":" action(values_of(c, n)))
}

function write_operands(c,    names, count, n, list) {
  if (c in subcommands) {
    count = split(subcommands[c], names, " ")
    for (n = 1; n <= count; n++) list = list " " names[n] "\\:\"" replaced(summary[c " " names[n]], "`", "") "\""
    write_spec("1:subcommand:((" trimmed(list) "))")
  } else if (operands_of(c) == ":command") {
    write_spec("*:::command:_normal")
  } else if (operands_of(c) != "") {
    write_spec("1:operand:" action(operands_of(c)))
    write_spec("2:file:_files")
  }
}

function expand(name, argument,    i, c, n) {
  for (i = 1; i <= commands; i++) {
    c = command[i]
    print "  '" c "')"
    # After a command's first word, every flag is the command's own.
    if (operands_of(c) == ":command") print "    options=(-A '-*')"
    print "    specs=("
    for (n = 1; n <= flags[c]; n++) {
      write_flag(c, n, short[c, n], "+")
      write_flag(c, n, long[c, n], "=")
    }
    write_operands(c)
    print "    )\n    ;;"
  }
}
