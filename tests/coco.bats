#!/usr/bin/env bats
# What COCO's files say besides boxes, and the layouts of those who export them.

load helpers

@test "coco: polygons and run lengths come by default, and are copied as they were" {
    check outlines
}

@test "coco: other members and text ids are carried with their types" {
    check members
}

@test "coco: coordinates that cannot move are not written beside a box that has" {
    check loose_coordinates
}

@test "coco: joined sources keep their licences" {
    check licences
}

@test "coco: keypoints keep their names, their number and their sides" {
    check keypoints
}

@test "coco: CVAT's turned rectangles" {
    check rotation
}

@test "coco: a bad annotation spoils its picture, and a blank one is a background" {
    check bad_annotations
}

@test "coco: the exports of Label Studio, FiftyOne, CVAT and Roboflow" {
    check exports
}

@test "coco: keys and parts are read back, or refused" {
    check names
}

@test "coco: a part is read or refused, whatever its file is called" {
    check other_files
}

@test "coco: Label Studio's addresses lead to the right one of two pictures" {
    check served_pictures
}

@test "coco: a copy has the same widths and heights" {
    check extents
}
