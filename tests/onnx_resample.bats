#!/usr/bin/env bats
# ONNX's operators that resample pictures, pool regions, move blocks and suppress boxes.

load helpers

@test "onnx: Resize and Upsample, in their early and late versions" {
    check early_resizing
    check late_resizing
}

@test "onnx: GridSample and AffineGrid, in three dimensions" {
    check grids
}

@test "onnx: RoiAlign and MaxRoiPool" {
    check regions
}

@test "onnx: Col2Im and DeformConv" {
    check patches
}

@test "onnx: DepthToSpace, SpaceToDepth and CenterCropPad" {
    check blocks
}

@test "onnx: NonMaxSuppression" {
    check suppression
}

@test "onnx: the gradients of resampling" {
    check gradients
}

@test "onnx: resampling refuses what makes no sense" {
    check refusals
}
