#!/usr/bin/env bats

load helpers

@test "tfft: every kind, axis, length and norm agrees with NumPy" {
    check agrees
}

@test "tfft: gradients are the adjoints" {
    check gradients
}

@test "tfft: defaults, types and empty tensors" {
    check defaults_and_types
}

@test "tfft: threads, and more lengths than plans are kept for" {
    check large_and_many
}

@test "tfft: a large tensor, in slabs where its first axes allow" {
    check in_slabs
}

@test "tfft: wrong calls and bad data" {
    py 'np.save("z.npy", np.ones((3, 1), "c8")); np.save("s.npy", 1.0)'
    fails 2 'at least 1' tfft --length 0 z.npy
    fails 2 '3 values, but --axes has 2' tfft --axes 0,1 --length 1,2,3 z.npy
    fails 1 'takes real numbers, not c64' tfft --real z.npy
    fails 1 'no points; use --length' tfft --real --inverse z.npy
    fails 1 'axis' tfft --axes 2 z.npy
    fails 1 'axis' tfft s.npy
    fails 1 'impossible' tfft --length 4611686018427387904 z.npy
}

@test "tfft: the real inverse of f16 is f16" {
    py 'tu.assert_same(tu.one("tfft --real --inverse", np.float16([3, 1])), np.float16([2, 1]))'
}

@test "tfft: the real inverse of real numbers, down the first axis" {
    check real_inverse_of_reals
}
