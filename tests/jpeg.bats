#!/usr/bin/env bats

load helpers

@test "jpeg: every sampling, table and restart gives Pillow's pixels" {
    check jpeg_parts whole_pictures
}

@test "jpeg: decoding only what taugment reads changes no byte" {
    check jpeg_parts crops
}

@test "jpeg: damage outside a crop is reported all the same" {
    check jpeg_parts damage
}

@test "jpeg: a whole scan is read whatever follows" {
    check jpeg_parts tails
}

@test "jpeg: a scan that is too short or too long is an error" {
    check jpeg_parts false_tails
}
