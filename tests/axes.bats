#!/usr/bin/env bats

load helpers

@test "axes: random chains of tmath leave each value where the affine says that it is" {
    check chains.in_tmath
}

@test "axes: so do chains of tools, and of tools in one process" {
    check chains.of_tools
}

@test "axes: padded and transposed windows move the origin" {
    check chains.padded_windows
}

@test "axes: a volume that goes in slabs, or is never held, keeps them too" {
    check chains.large
}

@test "axes: letters and spacing under tmath's functions" {
    check expressions.letters
}

@test "axes: operands keep what they agree on" {
    check expressions.operands
}

@test "axes: setting the fields by hand" {
    check expressions.setting
}

@test "axes: fields of those names that describe nothing are left alone" {
    check expressions.namesakes
}

@test "axes: tcast, tfft, tloss, tdist, tgrad and toptim" {
    check tools.arithmetic
}

@test "axes: tfield" {
    check tools.fields
}

@test "axes: taugment" {
    check tools.pictures
}

@test "axes: ttile" {
    check tools.tiles
}

@test "axes: tnet" {
    check tools.networks
}

@test "axes: tinfo shows them" {
    check tools.description
}

@test "axes: a file that has them serves wherever a bare one does" {
    check files.as_bare
}

@test "axes: what each format and --stack keep" {
    check files.outputs
}

@test "axes: a file is not rewritten without them" {
    check files.in_place
}
