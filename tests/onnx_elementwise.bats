#!/usr/bin/env bats

load helpers

@test "onnx elementwise: integers wrap around in their own type, and are exact" {
    check integers
}

@test "onnx elementwise: functions are accurate near zero and far from it" {
    check accuracy
}

@test "onnx elementwise: gradients, also far out and at kinks" {
    check gradients
}

@test "onnx elementwise: operands may lie otherwise, and broadcast" {
    check layouts
}

@test "onnx elementwise: casts of text, of infinities, and to narrow types" {
    check casts
}

@test "onnx elementwise: wrong types are refused" {
    check refusals
}
