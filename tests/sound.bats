#!/usr/bin/env bats

load helpers

@test "sound: WAV agrees with SciPy both ways" {
    check files.wav
}

@test "sound: WAV of 24 bits, extensible, big-endian or streamed" {
    check files.wav_variants
}

@test "sound: written back at its own depth, it keeps its samples" {
    check files.round_trips
    check files.rounding_to_24_bits
}

@test "sound: G.711 agrees with sox both ways" {
    check files.g711
}

@test "sound: Ogg agrees with sox, and must be whole" {
    check files.ogg
}

@test "sound: FLAC from pipes and with tags, and it must be whole" {
    check files.flac
    check files.flac_checksum
}

@test "sound: neither silence nor half a wave is written by accident" {
    check files.no_silence_by_accident
    check files.no_silence_by_rescaling
}

@test "sound: tread takes every format from folders and archives" {
    check files.folders
}

@test "sound: files of different depths share a batch" {
    check files.mixed_depths
}

@test "sound: rate follows strides, pooling, subscripts, transforms and batches" {
    check rates.followed
    check rates.batches
    check rates.pieces
}

@test "sound: rate is dropped where time is lost, and only there" {
    check rates.dropped
    check rates.other_fields
}

@test "sound: operands of another rate are refused" {
    check rates.operands
    check rates.spectra
}
