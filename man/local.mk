dist_man_MANS = \
	man/taugment.1 \
	man/tbatch.1 \
	man/tbox.1 \
	man/tcast.1 \
	man/tcmp.1 \
	man/tconv.1 \
	man/tdist.1 \
	man/tensorutils-batch.7 \
	man/tensorutils-formats.7 \
	man/tensorutils-internals.7 \
	man/tensorutils-performance.7 \
	man/tensorutils-recipes.7 \
	man/tensorutils.3 \
	man/tensorutils.7 \
	man/tfft.1 \
	man/tfield.1 \
	man/tgrad.1 \
	man/tinfo.1 \
	man/tloss.1 \
	man/tmath.1 \
	man/tmetric.1 \
	man/toptim.1 \
	man/tpipe.1 \
	man/tpool.1 \
	man/tread.1 \
	man/tshow.1 \
	man/twrite.1
