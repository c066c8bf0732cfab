"""The checks of tests/formats.bats."""
