"""The checks of tests/tables.bats."""
