#!/usr/bin/env bats
# Random datasets, with outlines, keypoints, parts and attributes, round each format.

load helpers

@test "round trips: COCO, tar and TFRecord hold all of a random dataset" {
    check round_trips lossless_kinds
}

@test "round trips: YOLO holds what each task has a place for" {
    check round_trips yolo
}

@test "round trips: VOC holds boxes, polygons and parts" {
    check round_trips voc
}

@test "round trips: parts survive every conversion" {
    check round_trips parts_between_all_kinds
}
