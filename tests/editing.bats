#!/usr/bin/env bats
# Editing and dividing datasets, and writing crops and predictions.

load helpers

@test "editing: classes are merged and dropped in every kind, also in place" {
    check classes.every_kind
}

@test "editing: the order of edited classes, and --classes" {
    check classes.order_and_fixed_lists
}

@test "editing: a picture goes with its class, and flags are merged" {
    check classes.labels_of_pictures
}

@test "editing: COCO's ids, members and outlines follow their classes" {
    check classes.coco_members
}

@test "editing: classes of one name stay apart unless they are renamed" {
    check classes.namesakes
}

@test "editing: YOLO's keypoint names follow their classes" {
    check classes.yolo_keypoint_names
}

@test "editing: VOC's lists follow their classes" {
    check classes.voc_lists
}

@test "editing: masks and their colours follow their classes" {
    check classes.masks
}

@test "editing: odd and unknown names of classes" {
    check classes.odd_names
}

@test "editing: --prefix-keys tells sources apart" {
    check classes.prefixes
}

@test "editing: parts are the same in any shard, order and source" {
    check parts.same_in_any_run
}

@test "editing: shares are rounded, and wrong ones refused" {
    check parts.shares
}

@test "editing: --stratify shares out each class to within rounding" {
    check parts.one_class_each
}

@test "editing: --stratify with many classes in a picture" {
    check parts.many_classes_each
}

@test "editing: parts go by the edited classes" {
    check parts.after_edits
}

@test "editing: every kind keeps the parts apart" {
    check parts.kept_apart
}

@test "editing: dividing in place loses and doubles nothing" {
    check parts.in_place
}

@test "editing: other programs' layouts are divided in place" {
    check parts.other_layouts
}

@test "editing: val beside valid, and messages that name the cause" {
    check parts.spellings_of_val
}

@test "editing: a table of boxes keeps the keys and parts" {
    check parts.through_a_table
}

@test "editing: old parts may have the same names" {
    check parts.colliding_names
}

@test "editing: masks and VOC's lists follow into new parts" {
    check parts.masks_and_lists_follow
}

@test "editing: dividing a piece in place loses nothing" {
    check parts.pieces_lose_nothing
}

@test "editing: folders: parts above classes" {
    check folders.layout
}

@test "editing: folders: any class stays inside, and reads back" {
    check folders.any_name_reads_back
}

@test "editing: folders: renaming, adding and replacing" {
    check folders.in_place
}

@test "editing: folders: what is refused" {
    check folders.refusals
}

@test "editing: scores end YOLO's lines only when asked for" {
    check predictions.yolo_lines
}

@test "editing: results have the truth's ids" {
    check predictions.ids_of_the_truth
}

@test "editing: results read back, and score" {
    check predictions.shapes_read_back
}

@test "editing: results: what is refused" {
    check predictions.refusals
}
