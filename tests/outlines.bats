#!/usr/bin/env bats

load helpers

@test "outlines: taugment moves run lengths as it moves masks" {
    check runs_equal_masks
}

@test "outlines: taugment moves polygons with the pixels, and boxes and areas with them" {
    check polygons_follow_masks
}

@test "outlines: a window or a cover leaves just the right part of a concave polygon" {
    check cuts_are_exact
}

@test "outlines: a cut divides polygons and drops objects; a flip keeps the annotator's box" {
    check boxes_go_by_outlines
}

@test "outlines: parts follow, and a mirror swaps keypoints and poses" {
    check parts_and_sides
}

@test "outlines: records that differ in carried fields are batched, stacked and mixed" {
    check batches_need_no_likeness
}

@test "outlines: they pass through JSON lines and the general tools" {
    check text_and_other_tools
}

@test "outlines: tbox moves, clips and reorders them" {
    check tbox_moves_and_clips
}

@test "outlines: tbox eval scores them as it does masks" {
    check eval_takes_outlines
}

@test "outlines: tbox eval tells COCO's JSON from records by its structure" {
    check eval_tells_json_by_structure
}

@test "outlines: tshow draws them as it does masks" {
    check drawn_as_masks_are
}

@test "outlines: a hundred in a large picture take little memory" {
    check large_pictures_stay_small
}

@test "outlines: tread orders, scales and turns an annotation to fit its picture" {
    check annotations_fit_their_pictures
}
