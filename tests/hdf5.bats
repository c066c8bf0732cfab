#!/usr/bin/env bats
# HDF5, against h5py.

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    grep -q '^#define TU_SONAME_HDF5' "$BUILD/config.h" || skip "built without HDF5"
}

@test "hdf5: every type in either byte order, whole and in chunks" {
    check types
}

@test "hdf5: strings, tables, enumerations and arrays" {
    check composites
}

@test "hdf5: filters, unwritten chunks and each kind of index" {
    check filters
}

@test "hdf5: blosc and zstd, as hdf5plugin packs them" {
    [[ $(grep -cE '^#define TU_SONAME_(BLOSC|ZSTD)' "$BUILD/config.h") == 2 ]] || skip "not built"
    check plugins "$SOURCE/tests/fixtures/hdf5/plugins.h5"
}

@test "hdf5: members, links, user blocks and pipes" {
    check members
}

@test "hdf5: what is no field, or lies in another file, is refused by name" {
    check refusals
}

@test "hdf5: axes from attributes, and back" {
    check axes
}

@test "hdf5: h5py reads what is written, which is always the same bytes" {
    check writing
}

@test "hdf5: rewriting in place loses nothing" {
    check in_place
    tmath -n 'a = 1; b = 2' -o two.h5
    fails 2 'would lose its other members' tread two.h5:a -o two.h5
}

@test "hdf5: damaged and oversized files are refused, and a crop reads only its chunks" {
    check damage
}

@test "hdf5: a full disk leaves the old file" {
    # libhdf5 leaks a block when it fails to write.
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 check full_disk
}

@test "hdf5: a large dataset streams" {
    skip_if_sanitized
    check streaming
}

@test "hdf5: datasets of one shape share their axes, or the record has none" {
    check several_spaces
}

@test "hdf5: a small file's crop reads only its chunks, under any name" {
    check small_crop
}
