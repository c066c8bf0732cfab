#!/usr/bin/env bats

load helpers

@test "tconv: every algorithm and kernel level equals the definition on random calls" {
    check definition.forward
}

@test "tconv: so do the gradients of the input, the filter and the bias" {
    check definition.gradients
}

@test "tconv: --transpose is the adjoint, and has gradients" {
    check definition.transposed
}

@test "tconv: work of many tiles" {
    check large.many_tiles
}

@test "tconv: threads do not change the bytes" {
    check large.threads_change_nothing
}

@test "tconv: NaN and Inf reach only the outputs that read them" {
    check large.not_finite_stays_local
    check magnitudes.not_finite_under_large_kernels
}

@test "tconv: values far above the rest reach only the outputs that read them" {
    check magnitudes.outputs
    check magnitudes.large_kernels
}

@test "tconv: and only the gradients that do" {
    check magnitudes.gradients
    check magnitudes.gradient_of_a_large_kernel
}

@test "tconv: whole numbers give whole numbers by every algorithm" {
    check magnitudes.whole_numbers
}

@test "tconv: a kernel that is separable but for small taps is not taken apart" {
    check magnitudes.almost_separable
}

@test "tconv: auto takes a separable kernel apart, and only such a one" {
    check filters.separable
}

@test "tconv: large filters, dilated tiles and filters of any layout" {
    check filters.filters_read_in_pieces
}

@test "tconv: paddings and borders are SciPy's" {
    check filters.like_scipy
}

@test "tconv: the gradient under a border holds only the padding that is read" {
    check padding.sparse
}

@test "tconv: kernels, depthwise filters and layouts" {
    check filters.filter_forms
}

@test "tconv: flipped kernels and depthwise filters on random calls, over a stream" {
    check filters.random_forms
}

@test "tconv: the result's type" {
    check filters.types
}

@test "tconv: any tile of any call is that part of the whole result, as in tpool" {
    "$BUILD/tests/unit/halo"
}

@test "tconv: slabs give the whole tensor's result, from a file or a pipe" {
    check large.slabs
}

# bats test_tags=no_tools
@test "tconv: each fast kernel equals the portable one on random odd sizes" {
    "$BUILD/tests/unit/conv_kernels"
}

@test "tconv: output sizes" {
    py <<'PY'
x = np.arange(1.0, 8)
tu.assert_same(tu.one("tconv -w [1,1] --stride 2", x), [3.0, 7, 11])
tu.assert_same(tu.one("tconv -w [1,1] --stride 2 --round round", x), [3.0, 7, 11, 7])
tu.assert_same(tu.one("tconv -w [1,1] --stride 4 --round round", x), [3.0, 11])
tu.assert_same(tu.one("tconv -w [1,1] --stride 4 --round ceil --border edge", x), [3.0, 11, 0])
tu.assert_same(tu.one("tconv -w [1,1,1] --stride 3 --pad same", x), [3.0, 12, 13])
tu.assert_same(tu.one("tconv -w [1,2] --stride 3 --transpose", x[:2]), [1.0, 2, 0, 2, 4])
tu.assert_same(tu.one("tconv -w [1,2] --stride 3 --transpose --pad same", x[:2]), [1.0, 2, 0, 2, 4, 0])
tu.assert_same(tu.one("tconv -w [1,1] --pad same", x[:0]), x[:0])
tu.assert_same(tu.one("tconv -w [1,1] --layout nw", np.zeros((0, 5))), np.zeros((0, 4)))
none = {"x": np.zeros((3, 0)), "w": np.zeros((2, 0, 1))}
tu.assert_same(tu.one("tconv -w @w --layout wc --bias 5", none)["x"], [[5.0], [5.0]])
PY
}

@test "tconv: a filter in the record may change from one to the next" {
    py <<'PY'
records = [{"x": np.ones(4), "w": np.full(2, float(i))} for i in range(100)]
for i, got in enumerate(tu.each("tconv -w @w", *records)):
    tu.assert_same(got["x"], np.full(3, 2.0 * i))
PY
}

@test "tconv: auto takes the algorithm that suits" {
    py <<'PY'
for shape, window, name in [((512, 512), (3, 3), "direct"), ((512, 512), (41, 41), "fft"),
                            ((8, 32, 32, 32), (3, 3, 32, 32), "winograd")]:
    record = {"x": np.ones(shape, "f4"), "w": np.random.default_rng(0).random(window, "f4")}
    done = tu.call("tconv -w @w -v", record)
    assert done.returncode == 0 and done.stderr.decode().startswith(f"tconv: {name},"), done.stderr
PY
}

@test "tconv: bad calls and shapes are named" {
    py 'np.save("x.npy", np.ones((5, 6, 7))); np.save("w.npy", np.ones((3, 3, 2, 4)))'
    fails 2 '-w FILTER is needed' tconv x.npy
    fails 2 '--stride must be from 1' tconv -w 1,1 --stride 0 x.npy
    fails 2 '--pad takes' tconv -w 1,1 --pad some x.npy
    fails 2 'each once' tconv -w 1,1 --layout hwh x.npy
    fails 2 '--output-size goes with' tconv -w 1,1 --output-size 3 x.npy
    fails 2 '--stride has 3 values' tconv -w w.npy --stride 1,1,1 x.npy
    fails 2 'winograd needs' tconv -w '[[[1]]]' --algo winograd x.npy
    fails 1 '\(5, 6, 7\) has 7 channels.*\(3, 3, 2, 4\) takes 2' tconv -w w.npy x.npy
    fails 1 '--layout, such as nhw' tconv -w '[[1]]' x.npy
    fails 1 'spans 9 .* larger than' tconv -w '[[[1,1]]]' --dilation 8 x.npy
    fails 1 'the bias is \(2,\)' tconv -w '[[[1]]]' --bias 1,2 x.npy
    fails 1 'see --output-size' tconv -w '[[[1]]]' --transpose --output-size 9 x.npy
    fails 1 'needs 1 to 5 axes' tconv -w 3 x.npy
}
