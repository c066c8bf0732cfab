"""The checks of tests/sound.bats."""
