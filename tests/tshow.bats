#!/usr/bin/env bats

load helpers

@test "tshow: an image keeps its pixels, whatever its type" {
    check images
}

@test "tshow: boxes lie on their coordinates, with names and scores" {
    check boxes
}

@test "tshow: colours and letters are distinct" {
    check distinct_colours_and_letters
}

@test "tshow: masks are tinted and keypoints dotted" {
    check masks_and_keypoints
}

@test "tshow: records and batches make contact sheets" {
    check contact_sheets
}

@test "tshow: a matrix is a heat map with a colour bar" {
    check heat_maps
}

@test "tshow: a vector is a plot with ticks" {
    check plots
}

@test "tshow: a training log is a plot for each field" {
    check logs
}

@test "tshow: a terminal gets half blocks that fit it" {
    check terminal
}

@test "tshow: extreme values and sizes" {
    check extremes
}

@test "tshow: wrong calls and what cannot be drawn" {
    py 'tu.save("boxes.npy", {"image": np.zeros((4, 4)), "boxes": np.zeros((2, 3))})
tu.save("labels.npy", {"image": np.zeros((4, 4)), "boxes": np.zeros((2, 4)), "labels": [1]})
tu.save("two.npy", {"key": "a", "w": [1, 2], "b": [3, 4]})
np.save("empty.npy", np.zeros((0, 3)))'
    fails 2 'LO below HI' tshow --range 2,1 two.npy
    fails 2 'above 0' tshow --log --range 0,1 two.npy
    fails 2 'H,W' tshow --size 0 two.npy
    fails 1 "'boxes' must be.*N,4" tshow boxes.npy
    fails 1 'labels' tshow labels.npy
    fails 1 'is text' tshow -f key two.npy
    fails 1 'two columns' tshow -f w --as table two.npy
    fails 1 'nothing to show' tshow empty.npy
    fails 1 ' -f' tshow two.npy
}

@test "tshow: an image beside sound is an image" {
    check image_beside_sound
}

@test "tshow: opacity has a scale of its own" {
    check opacity
}

@test "tshow: a histogram has NumPy's counts" {
    check histogram_counts
}

@test "tshow: a histogram's bars are as high as its counts" {
    check histogram_bars
}

@test "tshow: points lie on their coordinates, however many" {
    check points
}

@test "tshow: bars are as long as their values, and named" {
    check bars
}

@test "tshow: axes and legends have names" {
    check names
}

@test "tshow: keypoints are joined by the dataset's skeleton, or COCO's" {
    check skeletons
}

@test "tshow: charts of extreme values and sizes" {
    check extreme_charts
}

@test "tshow: wrong calls for charts" {
    py 'tu.save("r.npy", {"key": "a", "w": [1, 2], "b": [3, 4, 5], "wide": np.zeros((2, 99))})'
    fails 2 'goes with --as hist' tshow --bins 3 r.npy
    fails 2 'at most' tshow --as hist --bins 9999999 r.npy
    fails 2 'above 0' tshow --as hist --log-x --range 0,1 r.npy
    fails 2 'either' tshow --names a --classes r.npy r.npy
    fails 1 "'w' has 2 values and 'b' has 3" tshow --as scatter -f w,b r.npy
    fails 1 '3 names are given for 2 bars' tshow --as bar -f w --names a,b,c r.npy
    fails 1 'transpose' tshow --as scatter -f wide r.npy
    fails 1 'is text' tshow --as hist -f key r.npy
}
