function expand(name, argument,    i, c, n, names, switches, values, spellings, s) {
  for (i = 1; i <= commands; i++) {
    c = command[i]
    switches = values = ""
    for (n = 1; n <= flags[c]; n++) {
      spellings = split(short[c, n] " " long[c, n], names, " ")
      for (s = 1; s <= spellings; s++) {
        if (value[c, n] == "") switches = switches " " names[s]
        else values = values "\n        [" names[s] "]='" values_of(c, n) "'"
      }
    }
    print "    '" c "')"
    print "      operands='" operands_of(c) "' switches='" trimmed(switches) "'"
    print "      values=(" values ")"
    print "      ;;"
  }
}
