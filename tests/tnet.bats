#!/usr/bin/env bats

load helpers

@test "tnet: a network agrees with SciPy, however its picture is given" {
    check pictures_are_fitted
}

@test "tnet: grey pictures, volumes, signals and rows of features" {
    check other_inputs_are_fitted
}

@test "tnet: a shape with two readings needs --layout" {
    check two_readings
}

@test "tnet: a batch goes row by row through a model that is fixed at 1" {
    check row_by_row
}

@test "tnet: a list of one detection keeps its axis" {
    check ragged_outputs
}

@test "tnet: where inputs come from" {
    check sources_of_inputs
}

@test "tnet: types are converted, and values never scaled" {
    check types
}

@test "tnet: where outputs go, and --output" {
    check outputs
}

@test "tnet: parameters take the place of weights" {
    check parameters
}

@test "tnet: all missing operators are named before input is read" {
    check missing_operators
}

@test "tnet: what follows from weights and shapes is kept only while they stay" {
    check steady_nodes
}

@test "tnet: random chains of transposes, reshapes and arithmetic" {
    check axes_in_any_order
}

@test "tnet: gradients, and training as NumPy does it" {
    check training
}

@test "tnet: --info and --profile" {
    check reports
}

@test "tnet: Dropout is off for held-out records" {
    check validation_drops_nothing
}

@test "tnet: a layer and the nodes after it give the same together as apart" {
    check layers_with_what_follows
}

@test "tnet: a filter that is kept gives the same bytes" {
    check kept_filters
}
