#!/usr/bin/env bats

load helpers

@test "json: the grammar is Python's, and an error names the line" {
    check json_syntax grammar
}

@test "json: numbers and strings have the values that Python gives them" {
    check json_syntax values
}

@test "json: a long list gives the same items and errors on any number of threads" {
    check json_syntax long_lists
}
