#!/usr/bin/env bats
# What tbox eval reads and shows. tbox.bats has COCO's measures for boxes and masks.

load helpers

@test "score: IoUs on a threshold go as in pycocotools, from JSON and streams alike" {
    check measures.as_pycocotools bbox
}
@test "score: and from corners that were summed in floats" { check measures.corners_that_are_sums; }
@test "score: text ids and missing outlines make no difference" {
    check measures.other_differences
}
@test "score: keypoints equal pycocotools" { check measures.as_pycocotools keypoints; }
@test "score: other skeletons need sigmas that fit" { check measures.keypoint_refusals; }
@test "score: oriented boxes equal pycocotools with shapely" { check measures.as_pycocotools obb; }
@test "score: the best score is the one with the best F1" { check measures.best_scores; }
@test "score: a terminal gets an aligned and harmless table" { check measures.table; }
@test "score: the score that is shown keeps its detection" { check measures.shown_score; }
@test "score: --header gives a row for each class" { check measures.rows_of_classes; }

@test "score: every kind of dataset is read, without decoding" { check folders.every_kind; }
@test "score: a part without detections is not counted as missed" { check folders.parts; }
@test "score: parts that share names or ids need --split" {
    check folders.parts_with_the_same_names
}
@test "score: saved predictions take sizes and names from the truth" {
    check folders.saved_predictions
}
@test "score: results for a dataset without ids go by names" { check folders.results_without_ids; }
@test "score: results with ids of their own go by names" {
    check folders.results_with_their_own_ids
}
@test "score: predictions may be oriented boxes, outlines or keypoints" {
    check folders.other_tasks
}

@test "report: a browser shows the numbers, the boxes in place, and names as text" {
    check report.in_browser
}
@test "report: 1,200 classes make a page of modest size" { check report.many_classes; }
@test "report: pictures are found wherever they are, or left blank" { check report.finds_pictures; }
@test "report: masks, keypoints and oriented boxes are drawn" { check report.other_kinds; }
@test "report: it appears whole or not at all" { check report.whole_or_not_at_all; }
@test "report: memory does not hold the pictures" {
    skip_if_sanitized
    check report.pictures_are_not_held
}

@test "score: a class that is spelt otherwise is refused, not scored as missed" {
    check folders.classes_spelt_otherwise
}
