"""The checks of tests/tmath.bats."""
