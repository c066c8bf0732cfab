check_PROGRAMS = \
	tests/unit/random

test_files = \
	tests/core.bats \
	tests/helpers.bash \
	tests/manual.bats \
	tests/python/describing.py \
	tests/python/fourier.py \
	tests/python/losses.py \
	tests/python/records.py \
	tests/python/tu.py \
	tests/run \
	tests/tbatch.bats \
	tests/tcmp.bats \
	tests/tfft.bats \
	tests/tfield.bats \
	tests/tinfo.bats \
	tests/tloss.bats \
	tests/unit/check.h
