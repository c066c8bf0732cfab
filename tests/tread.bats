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

@test "tread: wrong calls" {
    fails 2 'SOURCE' tread
    fails 2 '[{]key[}]' tread "$DATA/photos" --unless done.npy
    fails 2 'takes no --masks' tread "$DATA/photos" --masks
    fails 1 'nowhere' tread nowhere
}
