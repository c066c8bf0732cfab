#!/usr/bin/env bats
# The short cuts that the layers of a network take.

load helpers

@test "layers: depthwise ones read their input in place" {
    check depthwise_in_place
}

@test "layers: a sum and an activation give the same bits inside the kernel" {
    check epilogues
    check biases_of_products
}

@test "layers: weights give the same wherever they lie in their file" {
    check unaligned_weights
}

@test "layers: weights that are not aligned take no more memory" {
    skip_if_sanitized
    check save_large_models
    check unaligned_weights_take_no_more_memory
}

@test "layers: the gradient of a large filter under a small input" {
    check gradients_of_large_filters
}
