"""The checks of tests/twrite.bats."""
