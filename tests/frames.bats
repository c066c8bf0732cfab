#!/usr/bin/env bats
# Pictures that follow each other, as a video's frames do.

load helpers

@test "frames: PPM and PGM are read and written as Pillow does" {
    check ppm
}

@test "frames: each ends where its structure does, however the bytes arrive" {
    check ends
}

@test "frames: padding and a camera's HTTP headers may stand between them" {
    check padding
}

@test "frames: a photograph with more after it is one record" {
    check photographs
}

@test "frames: tread says so if it reads only the first of a file" {
    check frames_in_a_dataset
}

@test "frames: charts have one size, with even sides" {
    check charts_as_frames
}

@test "frames: a pipe that is cut fails, and a damaged frame can be skipped" {
    check cuts_and_damage
}

@test "frames: a pipe and .mjpeg take many, and a picture's file one" {
    check writing
}

@test "frames: a failed writer fails its reader" {
    check failure_travels
}

@test "frames: each is answered before the next comes" {
    check flow
}

@test "frames: a long pipe takes little memory" {
    skip_if_sanitized
    check bounded_memory
}

@test "frames: ffmpeg's come in, and go back to it in their own size" {
    check with_ffmpeg
}
