function roff(string) { return "\\&" replaced(replaced(replaced(string, "\\", "\\e"), "-", "\\-"), "'", "\\(aq") }

# Text in which `code` is set in bold.
function prose(string,    parts, count, n, done) {
  count = split(roff(string), parts, "`")
  for (n = 1; n <= count; n++) done = done (n % 2 ? parts[n] : "\\fB" parts[n] "\\fR")
  return done
}

function write_flag(c, n) {
  print ".TP"
  print (short[c, n] == "" ? "" : "\\fB" roff(short[c, n]) "\\fR, ") "\\fB" roff(long[c, n]) "\\fR" \
        (value[c, n] == "" ? "" : " \\fI" roff(value[c, n]) "\\fR")
  print prose(text[c, n])
}

function write_subcommand(c,    lines, count, n) {
  print ".SS " roff(c)
  count = split(usage[c], lines, "\n")
  for (n = 1; n < count; n++) print (n > 1 ? ".br\n" : "") "\\fB" roff(lines[n]) "\\fR"
  count = split("\n" about[c], lines, "\n")
  for (n = 2; n <= count; n++) {
    if (lines[n] == "") continue
    if (lines[n - 1] == "") print ".PP"
    print prose(lines[n])
    if (lines[n] ~ /^ / && lines[n + 1] != "") print ".br"
  }
  for (n = 1; n <= flags[c]; n++) if (group[c, n] == "Options" && long[c, n] != "--help") write_flag(c, n)
  if (flags[c] > 0 && group[c, flags[c]] != "Options") print ".PP\nIt takes the policy options."
}

function write_policy_options(c,    n) {
  for (n = 1; n <= flags[c]; n++) {
    if (group[c, n] == "Options") continue
    if (group[c, n] != group[c, n - 1]) print ".SS " roff(group[c, n])
    write_flag(c, n)
  }
}

# A cell of a Markdown table. A link becomes its text and the name of its page.
function cell(string,    link, page) {
  while (match(string, /\[[A-Za-z ]+\]\([^)]*\)/)) {
    link = substr(string, RSTART, RLENGTH)
    page = substr(link, index(link, "(") + 1)
    sub(/[#)].*/, "", page)
    string = replaced(string, link, substr(link, 2, index(link, "]") - 2) " (" (page == "" ? "profiles.md" : page) ")")
  }
  return trimmed(string ~ /^ \*\*`/ ? replaced(string, "**", "") : string)
}

function sentence(start, string) { if (string != "") print prose(start string) "." }

# The table under the heading "Keys" (key, flag, default, meaning) or "Built-in profiles" (name, reads, writes, also).
function write_table(title,    line, section, rows, cells) {
  while ((getline line <keys) > 0) {
    if (line ~ /^#+ /) section = substr(line, index(line, " ") + 1)
    if (section != title || line !~ /^\| (\*\*)?`/) continue
    rows++
    split(line, cells, "|")
    print (line ~ /^\| \*\*/ ? ".SS " : ".TP\n") prose(cell(cells[2]))
    if (title == "Keys") {
      sentence("", cell(cells[5]))
      sentence("Default: ", cell(cells[4]))
      sentence("Flag: ", cell(cells[3]))
    } else {
      sentence("Reads: ", cell(cells[3]))
      sentence("Writes: ", cell(cells[4]))
      sentence("", cell(cells[5]))
    }
  }
  close(keys)
  if (!rows) fail(keys " has no table under '" title "'")
}

function expand(name, c,    n) {
  if (name == "SUBCOMMANDS") {
    for (n = 1; n <= commands; n++) if (index(command[n], c " ") == 1) write_subcommand(command[n])
  } else if (name == "OPTIONS") {
    for (n = 1; n <= flags[c]; n++) write_flag(c, n)
  } else if (name == "POLICY_OPTIONS") {
    write_policy_options(c)
  } else {
    write_table(name == "KEYS" ? "Keys" : "Built-in profiles")
  }
}
