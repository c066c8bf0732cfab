"""The checks of tests/tconv.bats."""
