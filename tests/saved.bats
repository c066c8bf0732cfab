#!/usr/bin/env bats
# Text files as they are really saved give the same result, or a message that names the cause.

load helpers

@test "saved: annotations and lists in any encoding, with any line ends" {
    check saved_forms encodings_and_line_ends
}

@test "saved: pipeline text from Windows" {
    check saved_forms pipelines
}

@test "saved: a box table's thousands are not taken for decimals" {
    check saved_forms table_marks
}

@test "saved: a class typed in two ways is warned of" {
    check saved_forms twin_classes
}

@test "saved: what cannot be read names its cause" {
    check saved_forms causes
}
