#!/usr/bin/env bats
# Bare tensors that travel in slabs, and the memory that they take.

load helpers

@test "large: the same bytes from a file, a pipe, gzip and tpipe" {
    check large any_way_in
}

@test "large: into a stream, a stack and a file each" {
    check large any_way_out
}

@test "large: rows of any length" {
    check large long_rows
}

@test "large: a failure in the last slab leaves nothing that looks whole" {
    check large failure_inside
}

@test "large: memory stays bounded" {
    skip_if_sanitized
    check large bounded_memory
}

@test "large: a failed allocation is reported" {
    skip_if_sanitized
    check large failed_allocation
}
