dist_man_MANS = \
	man/tcast.1 \
	man/tpipe.1
