"""The checks of tests/score.bats."""
