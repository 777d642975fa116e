# Completion for sbx, sbx-shell and sbx-shim. The functions take PROGRAM [SUBCOMMAND].

# Each program's name leads to this file.
functions -q __sbx_operands; and exit

# Prints the operands before the cursor. Fails for another subcommand, or if a flag's value comes next.
function __sbx_operands
    set -l words (commandline -opc)[2..-1]
    if set -q argv[2]
        test "$words[1]" = $argv[2]; or return 1
        set -e words[1]
    else if test $argv[1] != sbx-shim; and set -q words[1]
        return 1
    end
    set -l valued __sbx_valued_(string join _ $argv | string replace -a -- - _)
    while string match -q -- '-*' "$words[1]"; and test $words[1] != --
        if contains -- $words[1] $$valued
            set -q words[2]; or return 2
            set -e words[1]
        end
        set -e words[1]
    end
    string escape -- $words
    return 0
end

function __sbx_takes_flags
    set -l operands (__sbx_operands $argv)
    test $status != 1; and not set -q operands[1]
end

function __sbx_command
    set -l operands (__sbx_operands $argv)
    test "$operands[1]" = --; and set -e operands[1]
    set -l current (commandline -ct)
    if set -q operands[1]; or not string match -q -- '-*' "$current"
        complete -C (string join ' ' -- $operands "$current")
    end
end

# @GRAMMAR@
