#!/usr/bin/env bats
# YOLO and VOC as exporters lay them out, and writing into a dataset that is there.

load helpers

@test "yolo: kpt_shape and the other members outlast later runs" {
    check layouts.keypoint_shapes
}

@test "yolo: old label files keep their meaning, even if the run fails" {
    check layouts.class_numbers
}

@test "yolo: a run that replaces every label file gives its own classes" {
    check layouts.renumbering
}

@test "yolo: a job that ends later takes the numbers of one that ended first" {
    check layouts.racing_jobs
}

@test "yolo: a new part hides no old one" {
    check layouts.other_descriptions
}

@test "yolo: keys with a folder named images" {
    check layouts.keys_with_images
}

@test "yolo: parts stay apart" {
    check layouts.part_names
}

@test "yolo: an old picture does not get a new one's boxes" {
    check layouts.old_pictures
}

@test "yolo: keypoints are not taken for polygons" {
    check layouts.poses_and_polygons
}

@test "yolo: labels are found from CVAT's lists, and from a folder in images" {
    check layouts.label_places
}

@test "yolo: exporters' folders are recognised, or refused" {
    check layouts.exports
}

@test "yolo: polygons and oriented boxes outlast a copy, also in place" {
    check tasks.copies
}

@test "yolo: traced masks keep every pixel" {
    check tasks.traced_masks
}

@test "yolo: an object's polygons are joined and clipped" {
    check tasks.joined_polygons
}

@test "yolo: oriented boxes are the smallest rectangles" {
    check tasks.smallest_rectangles
}

@test "yolo: keypoints keep their shape, sides and names" {
    check tasks.poses
}

@test "yolo: label files of two tasks never meet" {
    check tasks.one_form
}

@test "yolo: saved predictions of each task, with scores and tracks" {
    check tasks.predictions
}

@test "yolo: lines that have two readings are refused" {
    check tasks.two_readings
}

@test "yolo: the YAML file's other members keep their types" {
    check tasks.other_members
}

@test "yolo: class names stay strings, readable and without raw control characters" {
    check tasks.odd_names
}

@test "yolo: the names of parts, and parts that are missing" {
    check paths.part_names
}

@test "yolo: Darknet's folders" {
    check paths.darknet
}

@test "yolo: lists of pictures, wherever they were written" {
    check paths.lists
}

@test "yolo: labels are those that Ultralytics would read" {
    check paths.as_ultralytics
}

@test "yolo: labels that were missed make no backgrounds" {
    check paths.missing_labels
}

@test "yolo: Label Studio's export" {
    check paths.label_studio
}

@test "yolo: annotation files of pictures without labels are not passed over" {
    check paths.unread_labels
}

@test "yolo: channels is true of the pictures, and a class needs a name" {
    check layouts.channels
}
