#!/usr/bin/env bats
# What Pascal VOC's files say besides boxes, and its lists.

load helpers

@test "voc: other elements are carried with their spelling and order" {
    check voc elements
}

@test "voc: parts and other coordinates follow the picture" {
    check voc parts
}

@test "voc: Roboflow's and LabelMe's polygons" {
    check voc polygons
}

@test "voc: the turned boxes of CVAT and roLabelImg" {
    check voc turned_boxes
}

@test "voc: what XML cannot hold is left out or refused" {
    check voc foreign_attributes
}

@test "voc: the lists give the parts" {
    check voc lists
}

@test "voc: the exports of Roboflow and CVAT, and a file without a picture" {
    check voc exports
}
