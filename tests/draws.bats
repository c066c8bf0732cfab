#!/usr/bin/env bats
# What random draws are keyed on.

load helpers

@test "draws: the rows of a keyed record differ, in any order and format" {
    check rows
}

@test "draws: rows that are batched again draw as they would alone" {
    check rows_in_batches
}

@test "draws: rows find their own partners, in any order" {
    check rows_join
}

@test "draws: a repeat of a repeat differs from every other pass" {
    check repeats
}

@test "draws: equal stages in one text differ, unless they have their own seed or other fields" {
    check twins
}

@test "draws: the tests of --keep part the records, and a later one parts them anew" {
    check sieves
}

@test "draws: a stored part is not parted again by the draws that chose it" {
    check stored_parts
}

@test "draws: records without keys draw after tbatch --skip as they would without it" {
    check after_skip
}
