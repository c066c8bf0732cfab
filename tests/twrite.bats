#!/usr/bin/env bats
# Every kind of dataset, opened by other readers and read back.

load helpers

@test "twrite: every kind reads back, with odd names" {
    check kinds.round_trips
}

@test "twrite: other readers find the same values" {
    check kinds.own_readers
}

@test "twrite: masks, keypoints and other fields are held, or reported" {
    check kinds.rich_fields
}

@test "twrite: COCO's ids and run lengths" {
    check kinds.coco_details
}

@test "twrite: VOC's flags, lists and masks" {
    check kinds.voc_details
}

@test "twrite: what is missing gets its default" {
    check kinds.defaults
}

@test "twrite: copied files, parts, shards and no images" {
    check kinds.copies_and_parts
}

@test "twrite: YOLO's parts stay apart, however they are named" {
    check kinds.parts_from_keys
}

@test "twrite: no boxes, no records, and boxes with nothing inside the picture" {
    check kinds.nothing
}

@test "twrite: separate jobs equal one run, and can be joined" {
    check kinds.parallel_jobs
}

@test "twrite: a bad record leaves no annotation file" {
    check kinds.refusals
}

@test "twrite: wrong calls" {
    fails 2 'per-file' twrite coco out --per-file 2
    fails 2 'quality' twrite coco out --quality 101
    fails 2 'plain name' twrite yolo out --split ../up
}

@test "twrite: tar takes just the keys that are read back" {
    check kinds.tar_keys
}

@test "twrite: shards can be packed anew in place" {
    check parts.resharding
}

@test "twrite: a failure or an interrupt leaves the old shards" {
    check parts.failed_rewrite
}

@test "twrite: files that share a label map or a folder keep their classes" {
    check parts.shared_label_maps
}

@test "twrite: a job does not overwrite another's label map" {
    check parts.label_map_written_meanwhile
}

@test "twrite: a TFRecord's id never overrules its name" {
    check parts.ids_and_names
}

@test "twrite: tar shards are read under one list of classes" {
    check parts.tar_classes
}

@test "twrite: joined tar shards are all read, up to gzip's checksum" {
    check parts.joined_tars
}

@test "twrite: a part is not taken for one with a longer name" {
    check parts.part_names
}

@test "twrite: COCO's parts agree on ids" {
    check parts.coco_categories
}

@test "twrite: a table's first rows and sizes are not misread" {
    check parts.first_rows_of_tables
}

@test "twrite: TFRecord holds upright pixels" {
    check parts.turned_pictures
}
