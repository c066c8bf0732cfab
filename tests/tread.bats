#!/usr/bin/env bats
# Every kind of dataset, untidy ones too, and the choice of samples.

load helpers

@test "tread: folders of pictures and tensors" {
    check datasets_read folders
}

@test "tread: lists, shards, finished work, shuffling and passes" {
    check datasets_read choosing
}

@test "tread: COCO, with each spelling of masks" {
    check datasets_read coco
}

@test "tread: YOLO" {
    check datasets_read yolo
}

@test "tread: Pascal VOC" {
    check datasets_read voc
}

@test "tread: box tables" {
    check datasets_read tables
}

@test "tread: JSON lines" {
    check datasets_read json_lines
}

@test "tread: TFRecord, and damage to it" {
    check datasets_read tfrecords
}

@test "tread: TFRecord through gzip or zlib, and when it only looks so" {
    check datasets_read tfrecord_framing
}

@test "tread: tf.Example with unknown, unpacked, split and repeated fields" {
    check datasets_read protocol_buffers
}

@test "tread: tar shards, and ones cut short" {
    check datasets_read tars
}

@test "tread: COCO folders with parts" {
    check datasets_layouts coco_folders
}

@test "tread: COCO that lacks pictures, masks or entries" {
    check datasets_layouts coco_gaps
}

@test "tread: YOLO's keypoints, scores and other sources of names" {
    check datasets_layouts yolo_extras
}

@test "tread: VOC's parts, flags and list of classes" {
    check datasets_layouts voc_parts
}

@test "tread: other headers of tables, and tables without boxes" {
    check datasets_layouts table_headers
}

@test "tread: TFRecord's label, mask, shapes and label map, from a pipe too" {
    check datasets_layouts tfrecord_extras
}

@test "tread: other members of tar shards, and metadata.jsonl" {
    check datasets_layouts other_members
}

@test "tread: several sources share their classes, and --classes fixes them" {
    check datasets_layouts class_lists
}

@test "tread: folders that are parts, classes or neither" {
    check datasets_folders parts_and_classes
}

@test "tread: annotations that would go unread, and harmless files" {
    check datasets_folders unread_annotations
}

@test "tread: a source without samples, and an empty shard" {
    check datasets_folders no_samples
}

@test "tread: parts by the names and folders of shards" {
    check datasets_folders parts_of_shards
}

@test "tread: parts by a packed sample's own field" {
    check datasets_folders parts_in_fields
}

@test "tread: a lone class may be a wrapper" {
    check datasets_folders wrappers
}

@test "tread: advice on unread annotations works" {
    check datasets_folders advice
}

@test "tread: samples of several classes" {
    check datasets_folders several_classes
}

@test "tread: Hugging Face's metadata" {
    check datasets_folders imagefolders
}

@test "tread: Hugging Face's objects" {
    check datasets_folders imagefolder_objects
}

@test "tread: tables for each part, and their other columns" {
    check datasets_folders tables_of_parts
}

@test "tread: pictures that would have one key" {
    check datasets_folders twins
}

@test "tread: links in a tar file, and data after its end" {
    check datasets_folders tar_links
}

@test "tread: classes that a tar file tells late" {
    check datasets_folders late_classes
}

@test "tread: classes of one name, renamed so or the dataset's own" {
    check datasets_folders namesakes
}

@test "tread: carried fields keep their types and shapes" {
    check datasets_folders carried_types
}

@test "tread: Label Studio's own export" {
    check datasets_exports label_studio
}

@test "tread: CVAT's own export" {
    check datasets_exports cvat
}

@test "tread: wrong calls" {
    fails 2 'SOURCE' tread
    fails 2 '[{]key[}]' tread "$DATA/photos" --unless done.npy
    fails 2 'takes no --masks' tread "$DATA/photos" --masks
    fails 1 'nowhere' tread nowhere
}
