#!/usr/bin/env bats
# Signals, inputs that change, and terminals.

load helpers

@test "faults: a signal leaves the old file whole, and no other" {
    check faults signals_while_writing
}

@test "faults: a stage that is killed makes the next one fail" {
    check faults killed_in_a_pipe
}

@test "faults: the first record does not wait in a buffer" {
    check faults first_record_leaves_at_once
}

@test "faults: an input that shrinks while it is mapped" {
    check faults input_shrinks
}

@test "faults: an operand that shrinks before the first record" {
    check faults operand_shrinks
}

@test "faults: progress comes by itself on a terminal, and is taken away" {
    check faults progress_on_a_terminal
}

@test "faults: a terminal is shown tinfo's view" {
    check faults terminal_view
}
