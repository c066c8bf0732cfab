#!/usr/bin/env bats
# tnet: ONNX's norms, softmax, attention, gates and losses.

load helpers

@test "onnx: norms, however their input lies" {
    check norms
}

@test "onnx: batch normalisation in each of its versions" {
    check batch_norms
}

@test "onnx: softmax and its kin, before opset 13 and since" {
    check rescaling
}

@test "onnx: gates, dropout, TopK and Einsum" {
    check gates
    check dropout
    check choosing_and_summing
}

@test "onnx: attention, with caches, windows and shared heads" {
    check attention
}

@test "onnx: rotary embeddings" {
    check rotary
}

@test "onnx: linear attention" {
    check linear_attention
}

@test "onnx: losses" {
    check losses
}

@test "onnx: layers refuse what does not fit" {
    check refusals
}
