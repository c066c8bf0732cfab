#!/usr/bin/env bats
# What Pascal VOC's files say besides boxes, and its lists.

load helpers

@test "voc: other elements are carried with their spelling and order" {
    check elements
}

@test "voc: parts and other coordinates follow the picture" {
    check parts
}

@test "voc: Roboflow's and LabelMe's polygons" {
    check polygons
}

@test "voc: the turned boxes of CVAT and roLabelImg" {
    check turned_boxes
}

@test "voc: what XML cannot hold is left out or refused" {
    check foreign_attributes
}

@test "voc: the lists give the parts" {
    check lists
}

@test "voc: the exports of Roboflow and CVAT, and a file without a picture" {
    check exports
}

@test "voc: boxes that fit only the upright picture are not turned" {
    check upright_boxes_under_a_stored_size
}
