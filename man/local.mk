dist_man_MANS = \
	man/tcast.1 \
	man/tgrad.1 \
	man/tpipe.1
