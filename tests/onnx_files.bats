#!/usr/bin/env bats
# The .onnx format, and models that are damaged or hostile.

load helpers

@test "onnx files: every type is read, raw, listed or external, as a record" {
    check stored_types
}

@test "onnx files: narrow types are widened, and sparse tensors filled in" {
    check narrow_and_sparse
}

@test "onnx files: a model is read through a pipe and gzip" {
    check pipes
}

@test "onnx files: external data is read from below the model's folder, and nowhere else" {
    check external_data
}

@test "onnx files: an attribute need not tell its kind" {
    check attribute_without_kind
}

@test "onnx files: a wrong weight is named" {
    check bad_weights
}

@test "onnx files: a model that is cut short is refused at every length" {
    check cut_short
}

@test "onnx files: a circular or wrongly shaped graph is refused by its node's name" {
    check bad_graphs
}

@test "onnx files: nesting and the expansion of functions are bounded" {
    check bombs
}

@test "onnx files: very many nodes, weights and outputs take no quadratic time" {
    check many_parts
}
