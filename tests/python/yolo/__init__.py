"""The checks of tests/yolo.bats."""
