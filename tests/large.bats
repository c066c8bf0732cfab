#!/usr/bin/env bats
# Tensors that travel in slabs, and the memory that they take.

load helpers

@test "large: the same bytes from a file, a pipe, gzip and tpipe" {
    check any_way_in
}

@test "large: into a stream, a stack and a file each" {
    check any_way_out
}

@test "large: rows of any length" {
    check long_rows
}

@test "large: with small fields" {
    check with_small_fields
}

@test "large: a failure in the last slab leaves nothing that looks whole" {
    check failure_inside
}

@test "large: memory stays bounded" {
    skip_if_sanitized
    check bounded_memory
}

@test "large: a failed allocation is reported" {
    skip_if_sanitized
    check failed_allocation
}
