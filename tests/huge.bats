#!/usr/bin/env bats
# Files of 4 GiB and more. They need 9 GiB each of disk and of memory, so they run only with
# TU_HUGE=1.

load helpers

check_if_asked() {
    [[ -n ${TU_HUGE-} ]] || skip "set TU_HUGE=1 to run it"
    check "$1"
}

teardown() {
    rm -rf "${BATS_TEST_TMPDIR:?}"/*
}

@test "huge: .npy both ways with NumPy, from a file and a pipe" {
    check_if_asked npy
}

@test "huge: stored .npz, with a member that starts beyond 4 GiB" {
    check_if_asked stored_npz
}

@test "huge: compressed .npz" {
    check_if_asked compressed_npz
}

@test "huge: a volume goes through each format and stage in 256 MiB" {
    check_if_asked volume
}
