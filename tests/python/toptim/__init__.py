"""The checks of tests/toptim.bats."""
