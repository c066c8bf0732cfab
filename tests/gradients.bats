#!/usr/bin/env bats

load helpers

# bats test_tags=no_tools
@test "gradients: every tool and verb is checked, or marked as having none" {
    check every_verb_is_accounted_for
}

@test "gradients: they agree with finite differences in f64" {
    check agree_with_finite_differences
}

@test "gradients: those that are marked are refused by name" {
    check refused_by_name
}
