data_files = \
	data/CREDITS \
	data/kernels/disk15.csv \
	data/kernels/gaussian5.csv \
	data/kernels/laplacian.csv \
	data/kernels/sharpen.csv \
	data/kernels/sobel-x.csv \
	data/photos/camera.png \
	data/photos/cat.png \
	data/photos/rocket.jpg
