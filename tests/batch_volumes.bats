#!/usr/bin/env bats

load helpers

@test "tbatch: axes stay right or are gone" {
    check axes
}

@test "tbatch: large joins along any axis, from files or a pipe" {
    check large_joins
}

@test "tbatch: large records pass every step" {
    check large_records_pass_every_step
}

@test "tbatch: --reduce agrees with NumPy" {
    check reducing
}

@test "tbatch: joining, splitting and folding hold little" {
    skip_if_sanitized
    check bounded_memory
}
