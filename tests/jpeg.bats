#!/usr/bin/env bats

load helpers

@test "jpeg: every sampling, table and restart gives Pillow's pixels" {
    check whole_pictures
}

@test "jpeg: decoding only what taugment reads changes no byte" {
    check crops
}

@test "jpeg: damage outside a crop is reported all the same" {
    check damage
}

@test "jpeg: a whole scan is read whatever follows" {
    check tails
}

@test "jpeg: a scan that is too short or too long is an error" {
    check false_tails
}

@test "jpeg: a lossless file is read or refused, as the library can" {
    check lossless
}
