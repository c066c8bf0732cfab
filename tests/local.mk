check_PROGRAMS = \
	tests/unit/random

test_files = \
	tests/core.bats \
	tests/helpers.bash \
	tests/manual.bats \
	tests/python/tu.py \
	tests/run \
	tests/unit/check.h
