#!/usr/bin/env bats
# NIfTI-1 and 2, against nibabel.

load helpers

@test "nifti: every type, version and byte order, from a file, gzip and a pipe" {
    check types
}

@test "nifti: layouts, spacing and units" {
    check axes
}

@test "nifti: scaled values are nibabel's" {
    check scaling
}

@test "nifti: the affine is nibabel's, and both forms are written" {
    check affines
}

@test "nifti: the world of an affine stays, through pipes and in place" {
    check worlds
}

@test "nifti: pairs, extensions and joined files" {
    check containers
}

@test "nifti: any layout is written in NIfTI's order" {
    check writing
}

@test "nifti: damaged and oversized files are refused" {
    check damage
}

@test "nifti: a large volume streams" {
    skip_if_sanitized
    check streaming
}

@test "nifti: an earlier output is replaced quietly, and tread finds it" {
    check again_and_in_folders
}
