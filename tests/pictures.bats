#!/usr/bin/env bats

load helpers

@test "pictures: WebP is read and written as Pillow does" {
    check webp
}

@test "pictures: BMP of every depth and header is read as Pillow does" {
    check bmp
}

@test "pictures: BMP with run lengths, and bad headers" {
    check bmp_runs
}

@test "pictures: every format is upright in tread" {
    check upright
}

@test "pictures: TIFF has its true colours in tread" {
    check tiff_colours
}

@test "pictures: bands come last, and a volume stays one" {
    check tiff_bands
}

@test "pictures: a TIFF of any bands reads back" {
    check tiff_writing
}

@test "pictures: a format that is not read is a bad sample" {
    check unreadable
}

@test "pictures: masks go by CVAT's colour map" {
    check colour_masks
}

@test "pictures: masks in alpha, with palettes, turned, and of volumes" {
    check other_masks
}
