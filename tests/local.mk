check_PROGRAMS = \
	tests/unit/random

test_files = \
	tests/core.bats \
	tests/helpers.bash \
	tests/manual.bats \
	tests/python/records.py \
	tests/python/tu.py \
	tests/run \
	tests/tbatch.bats \
	tests/tfield.bats \
	tests/unit/check.h
