"""The checks of tests/taugment.bats."""
