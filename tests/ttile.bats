#!/usr/bin/env bats

load helpers

@test "ttile: tiles are NumPy's slices, in any layout" {
    check tensors.slices
}

@test "ttile: any tensor comes back bit for bit" {
    check tensors.round_trips
}

@test "ttile: floats are blended, and classes never" {
    check tensors.blending
}

@test "ttile: filters leave no seam" {
    check tensors.filters
}

@test "ttile: results of other channels, sizes and axes" {
    check tensors.other_shapes
}

@test "ttile: batches, missing tiles, and tiles out of order" {
    check streams.orders
}

@test "ttile: keys, and the fields of the whole picture" {
    check streams.names
}

@test "ttile: tiles that tshow has drawn are joined" {
    check streams.drawn_between
}

@test "ttile: wrong calls and bad data" {
    check streams.refusals
}

@test "ttile: --skip-bad" {
    check streams.skipping
}

@test "ttile: tiles as a training set" {
    check streams.training_set
}

@test "ttile: memory holds one picture" {
    skip_if_sanitized
    check streams.memory
}

@test "ttile: objects are cut as by taugment" {
    check objects.cut_as_crops
}

@test "ttile: annotations come back exactly" {
    check objects.round_trips
}

@test "ttile: annotations that were changed between" {
    check objects.changed
}

@test "ttile: outlines that have lost their origin are matched by shape" {
    check objects.without_origins
}

@test "ttile: what a detector sees of an object in several tiles is one" {
    check detections.boxes
}

@test "ttile: neighbours stay apart" {
    check detections.neighbours
}

@test "ttile: oriented boxes, outlines, masks and keypoints of a detector" {
    check detections.shapes
}

@test "ttile: many boxes" {
    check detections.many
}
