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
