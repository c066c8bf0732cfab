check_PROGRAMS = \
	tests/unit/cast_kernels \
	tests/unit/conv_kernels \
	tests/unit/image \
	tests/unit/image_kernels \
	tests/unit/public \
	tests/unit/random

test_files = \
	tests/contract.bats \
	tests/core.bats \
	tests/faults.bats \
	tests/fixtures/v1/README \
	tests/fixtures/v1/amsgrad.npz \
	tests/fixtures/v1/bf16.npy \
	tests/fixtures/v1/stream.npys \
	tests/fixtures/v1/stream.npys.gz \
	tests/formats.bats \
	tests/helpers.bash \
	tests/install.bats \
	tests/large.bats \
	tests/manual.bats \
	tests/npy.bats \
	tests/options.bats \
	tests/python/augment_fields.py \
	tests/python/augment_pixels.py \
	tests/python/cast.py \
	tests/python/contract.py \
	tests/python/conv.py \
	tests/python/describing.py \
	tests/python/faults.py \
	tests/python/formats_binary.py \
	tests/python/formats_common.py \
	tests/python/formats_image.py \
	tests/python/formats_text.py \
	tests/python/fourier.py \
	tests/python/large.py \
	tests/python/losses.py \
	tests/python/math_manual.py \
	tests/python/npy.py \
	tests/python/optimizers.py \
	tests/python/process.py \
	tests/python/records.py \
	tests/python/tu.py \
	tests/run \
	tests/taugment.bats \
	tests/tbatch.bats \
	tests/tcast.bats \
	tests/tcmp.bats \
	tests/tconv.bats \
	tests/tfft.bats \
	tests/tfield.bats \
	tests/tgrad.bats \
	tests/tinfo.bats \
	tests/tloss.bats \
	tests/toptim.bats \
	tests/tpipe.bats \
	tests/unit/check.h
