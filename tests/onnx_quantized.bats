#!/usr/bin/env bats

load helpers

@test "onnx quantized: codes and back, for a tensor, an axis or blocks, however it lies" {
    check there_and_back
}

@test "onnx quantized: products are exact, also past what f32 holds" {
    check products
}

@test "onnx quantized: convolutions are exact" {
    check convolutions
}

@test "onnx quantized: codes are packed into bits, and multiplied so" {
    check packing
}

@test "onnx quantized: a gradient passes dequantised weights, and is refused through codes" {
    check gradients
}

@test "onnx quantized: what does not fit is refused" {
    check refusals
}
