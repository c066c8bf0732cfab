#!/usr/bin/env bats
# What tconv and tpool share.

load helpers

@test "windows: t and any n are batches, by --layout or the record's" {
    check further_batches
}

@test "windows: a record's layout that does not suit is refused with one that would" {
    check layouts_that_do_not_suit
}

@test "windows: spacing and affine follow" {
    check axes_follow
}

@test "windows: rows too large for a slab, from a file or a pipe" {
    check cut_on_later_axes
}

@test "windows: memory stays bounded whatever the shape" {
    skip_if_sanitized
    check bounded_memory
}
