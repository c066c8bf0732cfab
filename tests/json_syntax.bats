#!/usr/bin/env bats

load helpers

@test "json_syntax: the grammar is Python's, and an error names the line" {
    check grammar
}

@test "json_syntax: numbers and strings have the values that Python gives them" {
    check values
}

@test "json_syntax: a long list gives the same items and errors on any number of threads" {
    check long_lists
}
