#!/usr/bin/env bats
# YOLO and VOC as exporters lay them out, and writing into a dataset that is there.

load helpers

@test "yolo: kpt_shape and the other members outlast later runs" {
    check datasets_yolo keypoint_shapes
}

@test "yolo: old label files keep their meaning, even if the run fails" {
    check datasets_yolo class_numbers
}

@test "yolo: a run that replaces every label file gives its own classes" {
    check datasets_yolo renumbering
}

@test "yolo: a job that ends later takes the numbers of one that ended first" {
    check datasets_yolo racing_jobs
}

@test "yolo: a new part hides no old one" {
    check datasets_yolo other_descriptions
}

@test "yolo: keys with a folder named images" {
    check datasets_yolo keys_with_images
}

@test "yolo: parts stay apart, or there is a warning" {
    check datasets_yolo part_names
}

@test "yolo: an old picture does not get a new one's boxes" {
    check datasets_yolo old_pictures
}

@test "yolo: keypoints are not taken for polygons" {
    check datasets_yolo poses_and_polygons
}

@test "yolo: labels are found from CVAT's lists, and from a folder in images" {
    check datasets_yolo label_places
}

@test "yolo: exporters' folders are recognised, or there is a warning" {
    check datasets_yolo exports
}
