#!/usr/bin/env bats

load helpers

@test "tlabel: SciPy's numbers in 1 to 3 dimensions, for each connectivity and kernel" {
    check components
}

@test "tlabel: objects that cross the strips of threads" {
    check seams
}

@test "tlabel: all real types, -0, NaN and empty tensors" {
    check types
}

@test "tlabel: any layout, and the record keeps its axes" {
    check layouts
}

@test "tlabel: a series in slabs" {
    check series_in_slabs
}

@test "tlabel: a long series takes the memory of a few frames" {
    skip_if_sanitized
    check long_series
}

@test "tlabel: --min-size in pixels and in units" {
    check min_size
}

@test "tlabel: --measure agrees with regionprops" {
    check measures
}

@test "tlabel: --measure tells each object's frame" {
    check measures_of_frames
}

@test "tlabel: --labelled keeps touching objects apart, with their numbers" {
    check given_labels
}

@test "tlabel: touching labels are never measured as one" {
    check labels_never_merge
}

@test "tlabel: the intensity's layout and affine must fit the mask's" {
    check intensity_on_the_same_grid
}

@test "tlabel: one table of several records, with or without objects" {
    check tables
}

@test "tlabel: --into keeps the record" {
    check into
}

@test "tlabel: boxes and outlines come back from COCO and YOLO, pixel for pixel" {
    check boxes_and_outlines
}

@test "tlabel: --split cuts discs and balls where they meet" {
    check split_parts_balls
}

@test "tlabel: --split leaves ovals, rods and ragged objects whole" {
    check split_spares_single_objects
}

@test "tlabel: --split gives the same for any threads and frames" {
    check split_is_repeatable
}

@test "tlabel: wrong calls and bad data" {
    py 'np.save("x.npy", np.ones((5, 5))); np.save("z.npy", [[1j]])
np.save("v.npy", np.ones((5, 5, 5))); np.save("w.npy", np.ones((5, 6)))'
    fails 2 'is 1, 2 or 3' tlabel --connectivity 4 x.npy
    fails 2 'such as 20 or 20um2' tlabel --min-size 2,3 x.npy
    fails 2 'such as 20 or 20um2' tlabel --min-size -1 x.npy
    fails 2 'needs --measure' tlabel --intensity x.npy x.npy
    fails 2 'needs --split' tlabel --neck .5 x.npy
    fails 2 'at most 1' tlabel --split --neck 2 x.npy
    fails 2 'without --split' tlabel --labelled --split x.npy
    fails 1 'needs as many spatial axes' tlabel --connectivity 3 x.npy
    fails 1 'in doubt.*--layout' tlabel v.npy
    fails 1 'not c128' tlabel z.npy
    fails 1 "the mask's shape" tlabel --measure --intensity w.npy x.npy
    fails 1 'extra axis is in doubt' tlabel --measure --intensity v.npy x.npy
}

@test "tfilter distance: SciPy's, in pixels and in units" {
    check distances
}

@test "tfilter distance: zeros that are far away" {
    check far_distances
}

@test "tfilter fill-holes: SciPy's, also frame by frame" {
    check holes
}
