#!/usr/bin/env bats
# The commands of tensorutils-tutorial(7) print what the page shows.

load helpers

# Makes N.command and N.shown of each command on the page and the lines that follow it.
# A command starts with "$ ", and goes on after a line that ends with a pipe.
split_page() {
    sed 's/\\&//g; s/\\e/\\/g' "$SOURCE/man/tensorutils-tutorial.7" | awk '
        /^\.Bd/, /^\.Ed/ {
            if (/^\.[BE]d/) next
            if (sub(/^\$ /, "")) {
                step = sprintf("%02d", ++count)
                in_command = 1
                printf "" >(step ".shown")
            }
            print >(step (in_command ? ".command" : ".shown"))
            in_command = in_command && /\|$/
        }'
}

# is_shown PRINTED SHOWN: the page may wrap a line of output, or cut it short with "...".
is_shown() {
    local pattern
    pattern=$(sed 's/[][\\.*^$+?(){}|]/\\&/g; s/ \\\.\\\.\\\.$/[[:print:]]*/' <<<"$2" |
        sed -zE 's/\n$//; s/[ \n]+/[[:space:]]+/g')
    [[ $1 =~ ^$pattern$ ]]
}

@test "tutorial: each command prints what the page shows, and fails only where it shows an error" {
    split_page
    cp -R --no-preserve=mode "$DATA" data
    cd data
    for command in ../*.command; do
        cat "$command"
        shown=$(<"${command%.command}.shown")
        wanted=0
        [[ ! $shown =~ ^t[a-z]+:\  ]] || wanted=1
        run "-$wanted" bash -o pipefail "$command"
        is_shown "$output" "$shown"
    done
}
