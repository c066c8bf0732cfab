#!/usr/bin/env bats

load helpers

@test "tpool: results and gradients for any layout, window, stride and padding" {
    check random_calls
}

@test "tpool: windows that lie side by side" {
    check tiles
}

@test "tpool: after relu in a model" {
    check rectified_in_a_model
}

@test "tpool: an image that threads share" {
    check large_images_in_bands
}

@test "tpool: --global, and axes without --layout" {
    check global_and_guessed_axes
}

@test "tpool: types, NaN and empty tensors" {
    check types_and_extremes
}

@test "tpool: wrong calls and bad data" {
    py 'np.save("x.npy", np.ones((4, 4))); np.save("z.npy", [[1j]]); np.save("e.npy", np.ones((0, 4)))'
    fails 2 'window W or --global' tpool max x.npy
    fails 2 'global takes no --window' tpool max --global --window 2 x.npy
    fails 2 'window must be from 1' tpool max --window 0 x.npy
    fails 2 'window has 3 values' tpool max --window 2,2,2 --layout hw x.npy
    fails 2 'stride has 3 values' tpool max --window 2 --stride 1,1,1 x.npy
    fails 1 'larger than' tpool avg --window 5 x.npy
    fails 1 'names 3 axes' tpool avg --window 2 --layout hwc x.npy
    fails 1 'not c128' tpool max --window 1 z.npy
    fails 1 'no pixels' tpool max --global e.npy
}

@test "tpool: a colour picture with its channels first needs --layout, and feature maps do not" {
    py <<'END'
for shape in (3, 48, 64), (2, 3, 32, 32):
    tu.fails(1, "looks like the width.*--layout", "tpool max --window 2", np.ones(shape))
for shape in (8, 64, 64), (2, 16, 32, 32), (4, 32, 64), (3, 8, 8), (3, 3, 256), (3, 100, 3):
    want = (*shape[:-3], shape[-3] // 2, shape[-2] // 2, shape[-1])
    assert tu.one("tpool max --window 2", np.ones(shape)).shape == want
END
}
