bin_PROGRAMS = \
	tcast \
	tgrad \
	tpipe

tcast_SOURCES = cmd/tcast.c
tgrad_SOURCES = cmd/tgrad.c
tpipe_SOURCES = cmd/tpipe.c
