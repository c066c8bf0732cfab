#!/usr/bin/env bats
# ONNX's own tests, from libonnx-testdata.

load helpers

@test "onnx nodes: no result is wrong, and only the listed tests are refused" {
    check results
}

@test "onnx nodes: gradients agree with finite differences" {
    check gradients
}
