"""The checks of tests/text.bats."""
