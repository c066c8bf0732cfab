#!/usr/bin/env bats
# .npy files and streams, against NumPy.

load helpers

@test "npy: every type, version, byte order and memory order" {
    check plain_arrays
}

@test "npy: a plain array is written as NumPy writes it" {
    check written_as_numpy_does
}

@test "npy: a structured array gives fields with its shape in front" {
    check structured_arrays
}

@test "npy: gaps, nesting, titles, odd names, very many fields and none" {
    check odd_structures
}

@test "npy: written fields are aligned" {
    check fields_are_aligned
}

@test "npy: text of every kind becomes UTF-8" {
    check text
}

@test "npy: bf16 is <V2" {
    check bfloat16
}

@test "npy: headers of Python 2 and of other writers" {
    check old_headers
}

@test "npy: gzip, in several members too" {
    check through_gzip
}

@test "npy: what cannot be read is refused by name" {
    check refusals
}

@test "npy: a file cut at any length is noticed" {
    check cut_at_every_length
}

@test "npy: a header damaged at any byte does no harm" {
    check damaged_headers
}

@test "npy: files of the first version still open" {
    check first_version_opens
}
