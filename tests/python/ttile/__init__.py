"""The checks of tests/ttile.bats."""
