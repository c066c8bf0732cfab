"""The checks of tests/editing.bats."""
