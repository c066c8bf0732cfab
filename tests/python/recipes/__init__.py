"""The checks of tests/recipes.bats."""
