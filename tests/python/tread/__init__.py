"""The checks of tests/tread.bats."""
