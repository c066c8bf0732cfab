#!/usr/bin/env bats
# The fuzz targets' corpus, replayed without libFuzzer. An input named good-* must be accepted,
# one named bad-* refused, and none may crash, leak or exhaust memory, whole or cut short.

load helpers

# bats test_tags=no_tools
@test "fuzz: every target has a corpus, and every corpus a target" {
    diff <("$BUILD/tests/unit/replay" | sort) <(cd "$SOURCE/tests/fuzz/corpus" && printf '%s\n' * | sort)
}

# bats test_tags=no_tools
@test "fuzz: the corpus is accepted or refused as its names say" {
    export ASAN_OPTIONS=$ASAN_OPTIONS:max_allocation_size_mb=256
    is_sanitized || ulimit -v 1000000
    for corpus in "$SOURCE"/tests/fuzz/corpus/*; do
        echo "$corpus"
        "$BUILD/tests/unit/replay" "${corpus##*/}" "$corpus"/* >verdicts
        grep -aq '/good-' verdicts
        run -1 grep -aP '/good-[^/:]*: (?!accepted$)|/bad-[^/:]*: accepted$' verdicts
    done
}

@test "fuzz: the seeds can be made, and are valid" {
    "$SOURCE/tests/fuzz/seeds" seeds
    for seed in "$PWD"/seeds/{coco,yolo,voc,example}/written; do
        run -0 "$BUILD/tests/unit/replay" "$(basename "${seed%/*}")" "$seed"
        [[ $output == "$seed: accepted" ]]
    done
}

@test "fuzz: pad and tile ask for their whole result before they grow any axis" {
    skip_if_sanitized
    ulimit -v 1000000
    fails 1 'out of memory .1000000000000 more' tmath -n 'pad(zeros([2, 2, 2, 2], "u8"), 499)'
    fails 1 'out of memory .1000000000000 more' tmath -n 'tile(zeros(1, "u8"), [1000, 1000, 1000, 1000])'
    fails 1 'is impossible' tmath -n "pad(zeros([$(printf '1,%.0s' {1..16})]), 9, 'edge')"
    tmath -n 'tile([1], [0, 100000, 100000])' -o empty.npy
    py 'assert np.load("empty.npy").shape == (0, 100000, 100000)'
}
