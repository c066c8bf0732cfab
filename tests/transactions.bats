#!/usr/bin/env bats
# Writing over what is there.

load helpers

@test "transactions: twrite is killed, or finds the disk full, at every call that changes the folder" {
    strace -o calls true || skip "strace does not work here"
    check transactions killed_writers
}

@test "transactions: so is -o {key} over its inputs" {
    strace -o calls true || skip "strace does not work here"
    check transactions killed_rewrites_of_files
}

@test "transactions: a failed stage or an empty input changes nothing" {
    check transactions failures_in_place
}

@test "transactions: a journal from elsewhere removes nothing" {
    check transactions foreign_journals
}

@test "transactions: a part that is written again is replaced" {
    check transactions parts_are_replaced
}

@test "transactions: a picture that enters one part leaves the other" {
    check transactions pictures_change_parts
}

@test "transactions: parts may have different pictures of one name" {
    check transactions namesakes_stay
}

@test "transactions: a run that --unless resumes lists every sample" {
    check transactions resumed_runs
}

@test "transactions: of two writers, both count or one is refused" {
    check transactions two_writers
}

@test "transactions: a dataset has parts or none" {
    check transactions layouts_do_not_mix
}

@test "transactions: another tool's layout is replaced whole or not at all" {
    check transactions other_layouts_in_place
}

@test "transactions: bad samples, masks and linked files are not lost" {
    check transactions what_was_not_read_stays
}

@test "transactions: a picture that no stage changed keeps its pixels" {
    check transactions unchanged_pictures
}

@test "transactions: a piece of a dataset neither replaces nor doubles packed samples" {
    check transactions pieces_do_not_replace_shards
}

@test "transactions: a picture that tread skipped is not removed" {
    check transactions broken_pictures_stay
}

@test "transactions: pictures that other annotations describe are not changed" {
    check transactions shared_pictures
}

@test "transactions: a shard of train that becomes val takes its masks and lists along" {
    check transactions val_is_taken_from_train
}

@test "transactions: a copy of VOC has its masks" {
    check transactions copies_of_voc_have_its_masks
}

@test "transactions: alpha and bands are not lost" {
    check transactions alpha_and_bands_stay
}

@test "transactions: keys that would not read back are refused" {
    check transactions keys_that_would_not_read_back
}

@test "transactions: shards in place change each sample once, or are refused" {
    check transactions shards_in_place
}

@test "transactions: a sample that a stage skipped is not removed" {
    check transactions what_a_stage_skipped_stays
}

@test "transactions: the files that other programs go by stay true" {
    check transactions own_layouts_stay_true
}

@test "transactions: a new division leaves no copy of val in train" {
    check transactions copies_do_not_leak
}

@test "transactions: shards that went through JSON lines all count" {
    check transactions shards_through_text
}
