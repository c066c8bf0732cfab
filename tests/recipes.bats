#!/usr/bin/env bats
# tests/python/manual_recipes.py says how to add one.

load helpers

@test "recipes: each one in the manual runs, and gives what it should" {
    check manual_recipes run_all
}
