bin_PROGRAMS = \
	tbatch \
	tcast \
	tfft \
	tfield \
	tgrad \
	tloss \
	tpipe

tbatch_SOURCES = cmd/tbatch.c
tcast_SOURCES = cmd/tcast.c
tfft_SOURCES = cmd/tfft.c
tfield_SOURCES = cmd/tfield.c
tgrad_SOURCES = cmd/tgrad.c
tloss_SOURCES = cmd/tloss.c
tpipe_SOURCES = cmd/tpipe.c
