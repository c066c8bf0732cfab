#!/usr/bin/env bats
# What COCO's files say besides boxes, and the layouts of those who export them.

load helpers

@test "coco: polygons and run lengths come by default, and are copied as they were" {
    check coco outlines
}

@test "coco: other members and text ids are carried with their types" {
    check coco members
}

@test "coco: coordinates that cannot move are not written beside a box that has" {
    check coco loose_coordinates
}

@test "coco: joined sources keep their licences" {
    check coco licences
}

@test "coco: keypoints keep their names, their number and their sides" {
    check coco keypoints
}

@test "coco: CVAT's turned rectangles" {
    check coco rotation
}

@test "coco: a bad annotation spoils its picture, and a blank one is a background" {
    check coco bad_annotations
}

@test "coco: the exports of Label Studio, FiftyOne, CVAT and Roboflow" {
    check coco exports
}

@test "coco: keys and parts are read back, or refused" {
    check coco names
}

@test "coco: a part is read or refused, whatever its file is called" {
    check coco other_files
}

@test "coco: Label Studio's addresses lead to the right one of two pictures" {
    check coco served_pictures
}

@test "coco: a copy has the same widths and heights" {
    check coco extents
}
