#!/usr/bin/env bats

load helpers

# bats test_tags=no_tools
@test "tfilter: the kernels of each level equal the portable ones" {
    "$BUILD/tests/unit/local_kernels"
}

@test "tfilter: gaussian and box equal SciPy's for any type, layout and border" {
    check random_linear
}

@test "tfilter: NaN and huge values reach only their own windows, and whole sums are exact" {
    check linear_stays_local
}

@test "tfilter: ranks for any type, layout, window and border" {
    check random_orders median percentile
}

@test "tfilter: morphology for any type, layout, window and border" {
    check random_orders min max open close tophat
}

@test "tfilter: ranks and morphology equal SciPy's, also with even sides" {
    check orders_in_scipy
}

@test "tfilter: inputs of many tiles" {
    check many_tiles
}

@test "tfilter: flat balls, and radii that are nearly whole" {
    check awkward_balls
}

@test "tfilter: lengths in units, and the space is kept" {
    check lengths_in_units
}

@test "tfilter: channels and batches of sounds stay apart" {
    check sounds
}

@test "tfilter: empty inputs" {
    check empty_inputs
}

@test "tfilter: slabs give the bytes of the whole, from a file or a pipe" {
    check slabs_equal_the_whole
}

@test "tfilter: memory stays bounded, for many axes and for huge planes" {
    skip_if_sanitized
    check bounded_memory
}

@test "tfilter: wrong calls and bad data" {
    py 'np.save("x.npy", np.ones((4, 4))); np.save("v.npy", np.ones((5, 5, 5)))
np.save("z.npy", [[1j]]); np.save("i.npy", np.int8([-100, 100, -100]))'
    fails 2 'size S or --radius R is needed' tfilter median x.npy
    fails 2 'size S is needed' tfilter box x.npy
    fails 2 'sigma' tfilter gaussian x.npy
    fails 2 'exclude each other' tfilter max --size 3 --radius 1 x.npy
    fails 2 'whole numbers' tfilter max --size 2.5 x.npy
    fails 2 'whole numbers' tfilter max --size 0 x.npy
    fails 2 'takes lengths' tfilter gaussian --sigma -1 x.npy
    fails 2 'from 0 to 100' tfilter percentile --percent 101 --size 3 x.npy
    fails 2 'order must be' tfilter gaussian --sigma 1 --order -1 x.npy
    fails 1 'size has 3 values' tfilter min --size 3,3,3 x.npy
    fails 1 'in doubt.*--layout' tfilter min --size 3 v.npy
    fails 1 'real numbers, not c128' tfilter median --size 3 z.npy
    fails 1 'the limit is' tfilter median --size 2000 x.npy
    fails 1 'the limit is' tfilter gaussian --sigma 1e300 x.npy
    fails 1 'the limit is' tfilter open --radius 1e4 x.npy
    fails 1 'does not fit i8.*tcast' tfilter tophat --size 3 i.npy
}
