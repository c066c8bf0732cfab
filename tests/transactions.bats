#!/usr/bin/env bats
# Writing over what is there.

load helpers

@test "transactions: twrite is killed, or finds the disk full, at every call that changes the folder" {
    strace -o calls true || skip "strace does not work here"
    check killed_writers
}

@test "transactions: so is -o {key} over its inputs" {
    strace -o calls true || skip "strace does not work here"
    check killed_rewrites_of_files
}

@test "transactions: a failed stage or an empty input changes nothing" {
    check failures_in_place
}

@test "transactions: a journal from elsewhere removes nothing" {
    check foreign_journals
}

@test "transactions: a part that is written again is replaced" {
    check parts_are_replaced
}

@test "transactions: a picture that enters one part leaves the other" {
    check pictures_change_parts
}

@test "transactions: parts may have different pictures of one name" {
    check namesakes_stay
}

@test "transactions: a run that --unless resumes lists every sample" {
    check resumed_runs
}

@test "transactions: of two writers, both count or one is refused" {
    check two_writers
}

@test "transactions: a dataset has parts or none" {
    check layouts_do_not_mix
}

@test "transactions: another tool's layout is replaced whole or not at all" {
    check other_layouts_in_place
}

@test "transactions: bad samples, masks and linked files are not lost" {
    check what_was_not_read_stays
}

@test "transactions: a picture that no stage changed keeps its pixels" {
    check unchanged_pictures
}

@test "transactions: a piece of a dataset neither replaces nor doubles packed samples" {
    check pieces_do_not_replace_shards
}

@test "transactions: a picture that tread skipped is not removed" {
    check broken_pictures_stay
}

@test "transactions: pictures that other annotations describe are not changed" {
    check shared_pictures
}

@test "transactions: a shard of train that becomes val takes its masks and lists along" {
    check val_is_taken_from_train
}

@test "transactions: a copy of VOC has its masks" {
    check copies_of_voc_have_its_masks
}

@test "transactions: alpha and bands are not lost" {
    check alpha_and_bands_stay
}

@test "transactions: keys that would not read back are refused" {
    check keys_that_would_not_read_back
}

@test "transactions: shards in place change each sample once, or are refused" {
    check shards_in_place
}

@test "transactions: a sample that a stage skipped is not removed" {
    check what_a_stage_skipped_stays
}

@test "transactions: the files that other programs go by stay true" {
    check own_layouts_stay_true
}

@test "transactions: a new division leaves no copy of val in train" {
    check copies_do_not_leak
}

@test "transactions: shards that went through JSON lines all count" {
    check shards_through_text
}
