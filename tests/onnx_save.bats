#!/usr/bin/env bats
# tnet --save.

load helpers

@test "onnx save: parameters take the weights' places and types, and all else stays" {
    check replaces_weights
}

@test "onnx save: no declared shape is left false" {
    check mends_shapes
}

@test "onnx save: narrow and sparse weights are kept, stored exactly, or refused" {
    check narrow_and_sparse
}

@test "onnx save: external data comes inside, also from bodies and attributes, and is aligned" {
    check gathers_data
}

@test "onnx save: over the model itself, to a pipe, and not at all after a failure" {
    check destinations
}

@test "onnx save: wrong calls are refused, and -o points to it" {
    check refusals
}

@test "onnx save: past 2 GiB, the weights go beside the model" {
    [[ -n ${TU_HUGE-} ]] || skip "set TU_HUGE=1 to run it"
    check huge
}
