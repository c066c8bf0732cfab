#!/usr/bin/env bats
# The library's own parts, through the programs in tests/unit.

load helpers

@test "core: random numbers are Philox's" {
    "$BUILD/tests/unit/random"
}
