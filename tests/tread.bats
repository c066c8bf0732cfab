#!/usr/bin/env bats
# Every kind of dataset, untidy ones too, and the choice of samples.

load helpers

@test "tread: folders of pictures and tensors" {
    check kinds.folders
}

@test "tread: lists, shards, finished work, shuffling and passes" {
    check kinds.choosing
}

@test "tread: COCO, with each spelling of masks" {
    check kinds.coco
}

@test "tread: YOLO" {
    check kinds.yolo
}

@test "tread: Pascal VOC" {
    check kinds.voc
}

@test "tread: box tables" {
    check kinds.tables
}

@test "tread: JSON lines" {
    check kinds.json_lines
}

@test "tread: TFRecord, and damage to it" {
    check kinds.tfrecords
}

@test "tread: TFRecord through gzip or zlib, and when it only looks so" {
    check kinds.tfrecord_framing
}

@test "tread: tf.Example with unknown, unpacked, split and repeated fields" {
    check kinds.protocol_buffers
}

@test "tread: tar shards, and ones cut short" {
    check kinds.tars
}

@test "tread: COCO folders with parts" {
    check layouts.coco_folders
}

@test "tread: COCO that lacks pictures, masks or entries" {
    check layouts.coco_gaps
}

@test "tread: YOLO's keypoints, scores and other sources of names" {
    check layouts.yolo_extras
}

@test "tread: VOC's parts, flags and list of classes" {
    check layouts.voc_parts
}

@test "tread: other headers of tables, and tables without boxes" {
    check layouts.table_headers
}

@test "tread: TFRecord's label, mask, shapes and label map, from a pipe too" {
    check layouts.tfrecord_extras
}

@test "tread: other members of tar shards, and metadata.jsonl" {
    check layouts.other_members
}

@test "tread: several sources share their classes, and --classes fixes them" {
    check layouts.class_lists
}

@test "tread: folders that are parts, classes or neither" {
    check folders.parts_and_classes
}

@test "tread: annotations that would go unread, and harmless files" {
    check folders.unread_annotations
}

@test "tread: a source without samples, and an empty shard" {
    check folders.no_samples
}

@test "tread: parts by the names and folders of shards" {
    check folders.parts_of_shards
}

@test "tread: parts by a packed sample's own field" {
    check folders.parts_in_fields
}

@test "tread: a lone class may be a wrapper" {
    check folders.wrappers
}

@test "tread: advice on unread annotations works" {
    check folders.advice
}

@test "tread: samples of several classes" {
    check folders.several_classes
}

@test "tread: Hugging Face's metadata" {
    check folders.imagefolders
}

@test "tread: Hugging Face's objects" {
    check folders.imagefolder_objects
}

@test "tread: tables for each part, and their other columns" {
    check folders.tables_of_parts
}

@test "tread: pictures that would have one key" {
    check folders.twins
}

@test "tread: links in a tar file, and data after its end" {
    check folders.tar_links
}

@test "tread: classes that a tar file tells late" {
    check folders.late_classes
}

@test "tread: classes of one name, renamed so or the dataset's own" {
    check folders.namesakes
}

@test "tread: carried fields keep their types and shapes" {
    check folders.carried_types
}

@test "tread: Label Studio's own export" {
    check exports.label_studio
}

@test "tread: CVAT's own export" {
    check exports.cvat
}

@test "tread: wrong calls" {
    fails 2 'SOURCE' tread
    fails 2 '[{]key[}]' tread "$DATA/photos" --unless done.npy
    fails 2 'takes no --masks' tread "$DATA/photos" --masks
    fails 1 'nowhere' tread nowhere
}
