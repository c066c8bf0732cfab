#!/usr/bin/env bats
# Random datasets, with outlines, keypoints, parts and attributes, round each format.

load helpers

@test "round trips: COCO, tar and TFRecord hold all of a random dataset" {
    check lossless_kinds
}

@test "round trips: YOLO holds what each task has a place for" {
    check yolo
}

@test "round trips: VOC holds boxes, polygons and parts" {
    check voc
}

@test "round trips: parts survive every conversion" {
    check parts_between_all_kinds
}
