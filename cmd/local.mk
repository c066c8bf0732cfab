bin_PROGRAMS = \
	tbatch \
	tcast \
	tfield \
	tgrad \
	tpipe

tbatch_SOURCES = cmd/tbatch.c
tcast_SOURCES = cmd/tcast.c
tfield_SOURCES = cmd/tfield.c
tgrad_SOURCES = cmd/tgrad.c
tpipe_SOURCES = cmd/tpipe.c
