#!/usr/bin/env bats
# Bare numbers, named columns, FILE:NAME, and the formats that are only named.

load helpers

@test "raw: blocks of any type and byte order, from files and pipes" {
    check raw_blocks
}

@test "raw: what is left over is counted" {
    check raw_left_over
}

@test "raw: a failed writer fails its reader" {
    check raw_failed_writer
}

@test "raw: large blocks stream" {
    skip_if_sanitized
    check raw_streams
}

@test "raw: wrong calls" {
    fails 2 'TYPE:SHAPE is needed' tread --raw u16 /dev/null
    fails 2 'sizes above 0' tread --raw u16:4,0 /dev/null
    fails 2 'u16be' tread --raw '>u2:4' /dev/null
    fails 2 'takes no --shuffle' tread --raw u8:4 --shuffle /dev/null
    fails 2 'goes with --raw' tread --offset 4 /dev/null
    fails 2 'takes no --split' tread --from table --split a /dev/null
}

@test "table: each column gets its type" {
    check column_types
}

@test "table: as Python's csv module and spreadsheets write it" {
    check dialects
}

@test "table: titles, headers and names" {
    check headers
}

@test "table: what has two readings or is damaged is refused" {
    check table_refusals
}

@test "member: of every kind of file, wherever a file is taken" {
    check members
}

@test "member: no other is looked at" {
    check others_unread
}

@test "member: the others are never written over" {
    check others_kept
}

@test "foreign: a well-known format is named" {
    check foreign
}

@test "terminal: a large array shows its corners" {
    check corners
}
