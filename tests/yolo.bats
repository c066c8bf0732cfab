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

@test "yolo: parts stay apart" {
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

@test "yolo: exporters' folders are recognised, or refused" {
    check datasets_yolo exports
}

@test "yolo: polygons and oriented boxes outlast a copy, also in place" {
    check datasets_yolo_tasks copies
}

@test "yolo: traced masks keep every pixel" {
    check datasets_yolo_tasks traced_masks
}

@test "yolo: an object's polygons are joined and clipped" {
    check datasets_yolo_tasks joined_polygons
}

@test "yolo: oriented boxes are the smallest rectangles" {
    check datasets_yolo_tasks smallest_rectangles
}

@test "yolo: keypoints keep their shape, sides and names" {
    check datasets_yolo_tasks poses
}

@test "yolo: label files of two tasks never meet" {
    check datasets_yolo_tasks one_form
}

@test "yolo: saved predictions of each task, with scores and tracks" {
    check datasets_yolo_tasks predictions
}

@test "yolo: lines that have two readings are refused" {
    check datasets_yolo_tasks two_readings
}

@test "yolo: the YAML file's other members keep their types" {
    check datasets_yolo_tasks other_members
}

@test "yolo: the names of parts, and parts that are missing" {
    check datasets_yolo_paths part_names
}

@test "yolo: Darknet's folders" {
    check datasets_yolo_paths darknet
}

@test "yolo: lists of pictures, wherever they were written" {
    check datasets_yolo_paths lists
}

@test "yolo: labels are those that Ultralytics would read" {
    check datasets_yolo_paths as_ultralytics
}

@test "yolo: labels that were missed make no backgrounds" {
    check datasets_yolo_paths missing_labels
}

@test "yolo: Label Studio's export" {
    check datasets_yolo_paths label_studio
}

@test "yolo: annotation files of pictures without labels are not passed over" {
    check datasets_yolo_paths unread_labels
}

@test "yolo: channels is true of the pictures, and a class needs a name" {
    check datasets_yolo channels
}
