bin_PROGRAMS = \
	taugment \
	tbatch \
	tbox \
	tcast \
	tcmp \
	tconv \
	tdist \
	tfft \
	tfield \
	tfilter \
	tgrad \
	tinfo \
	tlabel \
	tloss \
	tmath \
	tmetric \
	tnet \
	toptim \
	tpipe \
	tpool \
	tread \
	tresample \
	tshow \
	ttile \
	twrite

taugment_SOURCES = cmd/taugment.c
tbatch_SOURCES = cmd/tbatch.c
tbox_SOURCES = cmd/tbox.c
tcast_SOURCES = cmd/tcast.c
tcmp_SOURCES = cmd/tcmp.c
tconv_SOURCES = cmd/tconv.c
tdist_SOURCES = cmd/tdist.c
tfft_SOURCES = cmd/tfft.c
tfield_SOURCES = cmd/tfield.c
tfilter_SOURCES = cmd/tfilter.c
tgrad_SOURCES = cmd/tgrad.c
tinfo_SOURCES = cmd/tinfo.c
tlabel_SOURCES = cmd/tlabel.c
tloss_SOURCES = cmd/tloss.c
tmath_SOURCES = cmd/tmath.c
tmetric_SOURCES = cmd/tmetric.c
tnet_SOURCES = cmd/tnet.c
toptim_SOURCES = cmd/toptim.c
tpipe_SOURCES = cmd/tpipe.c
tpool_SOURCES = cmd/tpool.c
tread_SOURCES = cmd/tread.c
tresample_SOURCES = cmd/tresample.c
tshow_SOURCES = cmd/tshow.c
ttile_SOURCES = cmd/ttile.c
twrite_SOURCES = cmd/twrite.c
