#!/usr/bin/env bats
# tests/python/recipes/page.py says how to add one.

load helpers

@test "recipes: each one in the manual runs, and gives what it should" {
    check page.run_all
}
