"""The checks of tests/tbox.bats."""
