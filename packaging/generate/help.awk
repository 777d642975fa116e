# Reads the programs' help, then copies a template. For a line that ends in "@NAME ARGUMENT@" it calls the writer's
# expand(NAME, ARGUMENT) instead.
#
#   command[1..commands]              "sbx", "sbx run" and so on
#   usage[C], about[C], summary[C]    the synopsis, the paragraphs after it, and the line in the program's list
#   flags[C]                          how many flags it has; for each: long[C, N], short, value, text and group

function fail(message) {
  print "packaging/generate: " message >"/dev/stderr"
  exit 1
}

function trimmed(string) {
  gsub(/^ +| +$/, "", string)
  return string
}

function replaced(string, old, new,    at, done) {
  while ((at = index(string, old)) > 0) {
    done = done substr(string, 1, at - 1) new
    string = substr(string, at + length(old))
  }
  return done string
}

# "  -p [ --profile ] NAME  Text", or "  --net  Text"
function read_flag(c, line,    n, gap, words) {
  n = ++flags[c]
  line = trimmed(line) "  "
  gap = index(line, "  ")
  split(substr(line, 1, gap), words, " ")
  short[c, n] = words[2] == "[" ? words[1] : ""
  long[c, n] = words[2] == "[" ? words[3] : words[1]
  value[c, n] = words[2] == "[" ? words[5] : words[2]
  text[c, n] = trimmed(substr(line, gap))
  group[c, n] = heading
}

function read_help(    line, c, part, words) {
  while ((getline line <help) > 0) {
    if (line ~ /^@ /) {
      c = command[++commands] = substr(line, 3)
      part = "start"
      heading = "Options"
    } else if (part == "start") {
      if (line ~ /^Usage: /) part = "about"
      if (part == "about") usage[c] = substr(line, 8) "\n"
    } else if (part == "about" && about[c] == "" && line ~ /^       [a-z]/) {
      usage[c] = usage[c] substr(line, 8) "\n"
    } else if (line ~ /^  -/) {
      part = "flags"
      read_flag(c, line)
    } else if (line ~ /^Options:$/ || (part == "flags" && line ~ /^[A-Z].*:$/)) {
      heading = substr(line, 1, length(line) - 1)
    } else if (part == "flags") {
      if (line != "") text[c, flags[c]] = trimmed(text[c, flags[c]] " " trimmed(line))
    } else if (c !~ / / && line ~ /^  [a-z]+  /) {
      split(line, words, " ")
      subcommands[c] = trimmed(subcommands[c] " " words[1])
      summary[c " " words[1]] = trimmed(substr(line, 3 + length(words[1])))
    } else {
      about[c] = about[c] line "\n"
    }
  }
}

# What completes a flag's value: words, ":files" or ":folders". Nothing, for a switch or for free text.
function values_of(c, n) {
  if (value[c, n] == "NAME|FILE") return profiles " :files"
  if (value[c, n] ~ /^(FILE|PATH)$/) return ":files"
  if (value[c, n] == "DIR") return ":folders"
  if (value[c, n] ~ /^[a-z-]+\|/) return replaced(value[c, n], "|", " ")
  return value[c, n] == "" ? "" : choices[long[c, n]]
}

# What completes the first operand: words, ":command" or nothing.
function operands_of(c) {
  if (c in subcommands) return subcommands[c]
  if (usage[c] ~ /CMD|AGENT/) return ":command"
  if (usage[c] ~ /SHELL/) return "bash zsh dash fish"
  return match(usage[c], / [a-z]+(\|[a-z]+)+ /) ? replaced(trimmed(substr(usage[c], RSTART, RLENGTH)), "|", " ") : ""
}

# Each program has these, though its help does not list them.
function add_common_flags(c) {
  read_flag(c, "--help  Print the help")
  read_flag(c, "--version  Print the version")
}

BEGIN {
  # The help gives these in prose. A test checks that sbx takes each.
  choices["--git"] = "read-only commit write"
  choices["--loopback"] = "off private host"
  choices["--allow"] = "debug gpu sysv-ipc"
  choices["--ask"] = "never on-request on-failure untrusted"
  choices["--backend"] = "auto landlock namespace"
  choices["--scope"] = "project user managed"
  read_help()
  for (i = 1; i <= commands; i++) {
    if (usage[command[i]] == "") fail("the help of " command[i] " has no synopsis")
    if (command[i] !~ / /) add_common_flags(command[i])
  }
}

match($0, /@[A-Z_]+( [a-z -]+)?@$/) {
  mark = substr($0, RSTART + 1, RLENGTH - 2) " "
  expand(substr(mark, 1, index(mark, " ") - 1), trimmed(substr(mark, index(mark, " "))))
  next
}

{ print replaced($0, "@VERSION@", version) }
