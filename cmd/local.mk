bin_PROGRAMS = \
	tcast \
	tpipe

tcast_SOURCES = cmd/tcast.c
tpipe_SOURCES = cmd/tpipe.c
