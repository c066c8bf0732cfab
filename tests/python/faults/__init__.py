"""The checks of tests/faults.bats."""
