#!/usr/bin/env bats
# Nothing that a file holds is dropped in silence.

load helpers

@test "keeping: an empty file is an error, unless it is named as a stream" {
    check empty_files
}

@test "keeping: joined TIFF files give a record each" {
    check joined_tiffs
}

@test "keeping: a file of another format after the first is refused" {
    check joined_formats
}

@test "keeping: an animated PNG is refused" {
    check animated_png
}

@test "keeping: a structured .npy keeps its fields and its shape in place" {
    check fields_in_place
}

@test "keeping: a format for one tensor does not replace the input's fields" {
    check fields_in_place_refused
}

@test "keeping: safetensors' metadata lasts" {
    check metadata
}

@test "keeping: a table is not rewritten without its header" {
    check header_in_place
}

@test "keeping: all planes of a MetaMorph stack are read" {
    check metamorph_stack
}
