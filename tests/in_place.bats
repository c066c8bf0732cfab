#!/usr/bin/env bats
# Writing that would lose the only copy of something.

load helpers

@test "in place: what a copy is warned of is refused" { check every_kind_of_loss; }
@test "in place: a source that survives refuses nothing" { check sources_that_survive; }
@test "in place: a picture keeps its alpha" { check alpha; }
@test "in place: annotations that were not read stay" { check annotations_without_pictures; }
@test "in place: a COCO file keeps its ids and its head" { check coco_keeps_its_own; }
@test "in place: a shard replaces no whole part" { check shards_that_do_not_say_so; }
