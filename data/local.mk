data_files = \
	data/CREDITS \
	data/detection/Annotations/camera.xml \
	data/detection/Annotations/cat.xml \
	data/detection/Annotations/rocket.xml \
	data/detection/JPEGImages/camera.jpg \
	data/detection/JPEGImages/cat.jpg \
	data/detection/JPEGImages/rocket.jpg \
	data/detection/README \
	data/examples/augment-shard.sh \
	data/examples/demo.sh \
	data/examples/fashion-mnist \
	data/examples/join-parts.sh \
	data/examples/resnet18.pipeline \
	data/examples/run-parallel.sh \
	data/examples/run-slurm.sh \
	data/examples/write-part.sh \
	data/kernels/disk15.csv \
	data/kernels/gaussian5.csv \
	data/kernels/laplacian.csv \
	data/kernels/sharpen.csv \
	data/kernels/sobel-x.csv \
	data/photos/camera.png \
	data/photos/cat.png \
	data/photos/rocket.jpg
