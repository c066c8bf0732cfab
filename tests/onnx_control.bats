#!/usr/bin/env bats

load helpers

@test "If: branches read tensors and weights from around them" {
    check branches
}

@test "Loop: counts, conditions, stacked outputs and gradients" {
    check loops
    check defaults_of_bodies
}

@test "Loop: a long one stays small" {
    skip_if_sanitized
    check long_loops_stay_small
}

@test "Loop: a long one has a gradient" {
    check long_tapes
}

@test "Loop: an endless one stops, with those inside it" {
    check endless_loops
}

@test "Scan: axes, directions and gradients, and the batches of opset 8" {
    check scans
    check scans_of_batches
}

@test "bodies that do not fit are refused" {
    check bad_bodies
}

@test "sequences and optionals" {
    check sequences
    check shapes_that_change
    check optionals
}

@test "local functions: attributes, defaults, overloads, nesting and bodies" {
    check functions
    check bodies_and_functions
    check bad_functions
}
