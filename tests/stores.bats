#!/usr/bin/env bats
# Zarr and OME-Zarr, against zarr-python.

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    [[ $(grep -cE '^#define TU_SONAME_(BLOSC|ZSTD) ' "$BUILD/config.h") == 2 ]] ||
        skip "built without blosc or zstd"
}

@test "zarr: version 2 in every type, order and codec, and its fill values" {
    check reading.version_2
}

@test "zarr: the stores of zarr-python 3, and fill values in hex" {
    check reading.version_3
}

@test "zarr: groups, members, and the axes and levels of OME-Zarr" {
    check reading.groups_and_images
}

@test "zarr: a damaged chunk or shard is named, and a crop does not read it" {
    check reading.damage
}

@test "zarr: unknown, oversized and escaping metadata are refused" {
    check reading.refusals
}

@test "zarr: zarr-python opens what we write, and so do we" {
    check writing.arrays_and_groups
}

@test "zarr: OME-Zarr is written with its axes in order" {
    check writing.images
}

@test "zarr: a store is replaced whole, and nothing else is lost" {
    check writing.replacing
}

@test "zarr: a run that is stopped or killed leaves the old store" {
    check writing.interrupted
}

@test "zarr: patterns and --stack" {
    check writing.many_records
}

@test "zarr: a large volume streams in and out, the same on any number of threads" {
    skip_if_sanitized
    check writing.memory
}

@test "zarr: jobs write regions at once, across chunks and shards" {
    check regions.at_once
}

@test "zarr: a job waits for the lock of a shared chunk, and may be killed" {
    check regions.turns
}

@test "zarr: a region is checked before anything is written" {
    check regions.refusals
}

@test "stores: arrays of one shape share their axes, or the record has none" {
    check writing.shared_axes
}
