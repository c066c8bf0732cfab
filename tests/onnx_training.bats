#!/usr/bin/env bats

load helpers

@test "onnx training: operators tell weights from constants, under any names" {
    check by_operator
}

@test "onnx training: what is added and multiplied goes by its place, then its name and values" {
    check in_arithmetic
}

@test "onnx training: roles are followed through weights' own arithmetic, and into bodies" {
    check at_a_distance
}

@test "onnx training: constants are trained only if named, from whichever file they come" {
    check constants_stay
}

@test "onnx training: a head is tuned as NumPy does it, with validation, and resumes" {
    check head
}
