#!/usr/bin/env bats
# Tables as text.

load helpers

@test "csv_tables: as people and spreadsheets save it" {
    check spellings
}

@test "csv_tables: shapes, types and missing values" {
    check shapes_and_types
}

@test "csv_tables: what Python's csv writes" {
    check from_other_writers
}

@test "csv_tables: a spreadsheet's error value is no comment" {
    check comments
}

@test "csv_tables: a row that may be data is refused by line" {
    check refusals
}

@test "csv_tables: a file with two readings names the options, and they give both" {
    check two_readings
}

@test "csv_tables: the options serve numbers, boxes and metadata" {
    check options
}

@test "csv_tables: text with # and sizes with points are not lost" {
    check text_stays_whole
}

@test "csv_tables: a table's fractions and centres are not taken for corners in pixels" {
    check box_columns
}

@test "csv_tables: numbers are rounded correctly" {
    check rounding
}

@test "csv_tables: what is written reads back with no option" {
    check writing
}
