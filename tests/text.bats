#!/usr/bin/env bats
# Text comes in by its encoding, and goes out without control characters.

load helpers

@test "text: each kind of annotation is read in a code page, and refused without --encoding" {
    check encodings.code_pages
}

@test "text: a byte order mark counts first, then --encoding, then XML's declaration" {
    check encodings.precedence
}

@test "text: --encoding reaches operands, inner stages and threads, and no other stage" {
    check encodings.reach
}

@test "text: a stream is decoded as it comes, and as far as it is sound" {
    check encodings.streams
}

@test "text: what twrite adds to a dataset in a code page is read rightly" {
    check encodings.additions
}

@test "text: an unknown encoding is a wrong call" {
    for name in klingon '' CP1251//IGNORE; do
        fails 2 'is unknown.*iconv -l' tmath -n 1 --encoding "$name"
    done
}

@test "text: control characters never reach a terminal" {
    check controls.terminal
}

@test "text: JSON escapes control characters, and keeps them" {
    check controls.escapes
}

@test "text: a writer that fails before its first record fails the next stage" {
    echo 1 >kept.csv
    for writer in 'tfield --format csv' 'tfield --format json' 'tinfo --json'; do
        fails 1 'an earlier stage failed' tfield -o kept.csv < <($writer absent.npy 2>/dev/null)
        for option in --from=jsonl --from=csv --from=coco --skip-lines=1; do
            fails 1 'an earlier stage failed' tread "$option" - -o kept.csv \
                < <($writer absent.npy 2>/dev/null)
        done
        [[ $(<kept.csv) == 1 ]]
    done
    [[ $(sh -c 'echo "$(tfield --format csv absent.npy || echo 7)"' 2>/dev/null) == 7 ]]
}
