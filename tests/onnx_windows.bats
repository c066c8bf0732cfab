#!/usr/bin/env bats

load helpers

@test "onnx: Conv against a window-by-window definition, and ConvTranspose as its adjoint" {
    check convolutions
}

@test "onnx: poolings with gaps, padding and rounding" {
    check poolings
}

@test "onnx: CausalConvWithState in pieces equals the whole" {
    check causal
}

@test "onnx: products of matrices that lie transposed" {
    check products
}

@test "onnx: windows and products that cannot be" {
    check refusals
}
