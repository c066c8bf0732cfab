#!/usr/bin/env bats
# tshow on measurements: contrast, channels, slices, labels and spectra.

load helpers

@test "tshow: slices share one scale, which leaves out hot pixels" {
    check contrast
}

@test "tshow: channels that are not RGB get a colour and a scale each" {
    check channels
}

@test "tshow: a layout in any order gives the same sheet" {
    check any_order
}

@test "tshow: a spacing gives true proportions and a true scale bar" {
    check spacing
}

@test "tshow: an affine turns a head upright, with its mask" {
    check upright
}

@test "tshow: labels get a colour each" {
    check labels
}

@test "tshow: spectra are drawn in hertz and seconds" {
    check spectra
}

@test "tshow: a large volume is not held" {
    skip_if_sanitized
    check large
}
