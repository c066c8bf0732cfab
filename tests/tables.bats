#!/usr/bin/env bats
# Records as the rows of a table: named columns, paths by field, sorting and joining.

load helpers

@test "tables: a row for each box, whatever lengths agree by chance" {
    check columns.detections
}

@test "tables: a row for each record, or for each row of a shared axis" {
    check columns.rows
}

@test "tables: a record that does not fit shifts no column" {
    check columns.misfits
}

@test "tables: pictures are left out, and outlines take one cell" {
    check columns.pictures_and_outlines
}

@test "tables: a result keeps its table without a header" {
    check columns.without_header
}

@test "tables: no text opens as a formula, whatever the delimiter" {
    check columns.formulas
}

@test "tables: tread reads boxes, labels and metadata back" {
    check columns.read_back
}

@test "tables: a path takes any field" {
    check paths.fields
}

@test "tables: no field leads outside the folder, or onto another record's file" {
    check paths.guards
}

@test "tables: doubled braces are plain" {
    check paths.braces
}

@test "tables: --sort agrees with Python's stable sort" {
    check regrouping.sorting
}

@test "tables: --sort with --head holds few records" {
    skip_if_sanitized
    check regrouping.sorting_memory
}

@test "tables: --concat agrees with NumPy" {
    check regrouping.joining
}

@test "tables: --concat keeps boxes with their keys and outlines, and sounds with their rate" {
    check regrouping.joining_samples
}
