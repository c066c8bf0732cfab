#!/usr/bin/env bats
# ONNX's operators that join, slice, index and reduce, against NumPy.

load helpers

@test "onnx: joining, slicing and reducing work however the input lies" {
    check as_it_lies
}

@test "onnx: old forms, far bounds and negative pads" {
    check forms
}

@test "onnx: reductions keep the type, and take empty axes" {
    check reductions
}

@test "onnx: scattering combines all updates that meet" {
    check scattering
}

@test "onnx: running totals, ranges and distinct slices" {
    check sequences
}

@test "onnx: indexing has gradients, also at zeros, ties and singular matrices" {
    check gradients
}

@test "onnx: wrong indices, lengths and types are refused" {
    check refusals
}

@test "onnx: determinants, with gradients at singular matrices too" {
    need_lapack
    check determinants
}
