#!/usr/bin/env bats

load helpers

@test "tresample: each method gives taugment's pictures, and Pillow's along any axes" {
    check as_taugment
    check as_pillow
}

@test "tresample: without antialiasing, volumes agree with SciPy" {
    check as_scipy
}

@test "tresample: types are kept, and labels are not blended" {
    check types_and_labels
}

@test "tresample: spacing and affine leave everything where it was" {
    check world_stays
}

@test "tresample: tones pass without delay, and none is aliased, at any ratio" {
    check tones
}

@test "tresample: sounds of any length, type and shape" {
    check sounds
}

@test "tresample: the gradient at an uneven ratio is the adjoint" {
    check adjoint
}

@test "tresample: slabs give the bytes of the whole" {
    check slabs_equal_the_whole
}

@test "tresample: memory stays bounded" {
    skip_if_sanitized
    check bounded_memory
}

@test "tresample: wrong calls and bad data" {
    py 'x = np.ones((20, 2)); np.save("x.npy", x); np.save("v.npy", np.ones((5, 5, 5)))
np.save("e.npy", x[:0]); np.savez("b.npz", x=x, boxes=np.ones((1, 4)))
np.savez("s.npz", x=x, rate=80000); np.savez("two.npz", x=x, clean=x, rate=8000)
np.savez("m.npz", x=x, mask=x); np.savez("mixed.npz", x=x.T, rate=[8000, 9000])'
    fails 2 'give one of' tresample x.npy
    fails 2 'give one of' tresample --zoom 2 --rate 8000 x.npy
    fails 2 'at least 1' tresample --size 0 x.npy
    fails 2 'above 0' tresample --zoom -1 x.npy
    fails 2 'takes lengths' tresample --spacing mm x.npy
    fails 2 'at least 1' tresample --rate 0 s.npz
    fails 2 'takes no --method' tresample --rate 8000 --method area s.npz
    fails 2 'goes with --rate' tresample --zoom 2 --axis 0 x.npy
    fails 1 'in doubt.*--layout' tresample --zoom 2 v.npy
    fails 1 'size has 3 values' tresample --size 1,2,3 x.npy
    fails 1 "needs the input's spacing" tresample --spacing 1 x.npy
    fails 1 'cannot go from 0' tresample --size 4 e.npy
    fails 1 'cannot go from 20' tresample --zoom 1e300 x.npy
    fails 1 'impossible' tresample --size 9000000000000 x.npy
    fails 1 'boxes.*taugment' tresample --zoom 2 b.npz
    fails 1 'mask.*-f x,mask' tresample --zoom 2 m.npz
    fails 1 'is a sound; use --rate' tresample --zoom 2 s.npz
    fails 1 "needs the input's rate" tresample --rate 8000 x.npy
    fails 1 'two steps' tresample --rate 1 s.npz
    fails 1 "'clean' would keep the old rate" tresample --rate 4000 two.npz
    fails 1 'before tbatch' tresample --rate 4000 mixed.npz
}
