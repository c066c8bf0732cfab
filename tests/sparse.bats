#!/usr/bin/env bats

load helpers

@test "sparse: sparse() and dense() for each type and rank" {
    check conversions
}

@test "sparse: a name is sparse or dense, never both" {
    check names
}

@test "sparse: entries are put in order, and faulty parts are refused" {
    check checks
}

@test "sparse: no tool takes one for dense" {
    check never_dense
}

@test "sparse: tfield, tinfo and tcmp treat the parts as one" {
    check as_one
}

@test "sparse: one_hot, multi_hot and bincount, from and to either form" {
    check encodings
}

@test "sparse: products agree with SciPy's, on any number of threads" {
    check products
}

@test "sparse: gradients agree with finite differences, and only weights are trained" {
    check gradients
}

@test "sparse: tbatch stacks them, and --split undoes it" {
    check stacking
}

@test "sparse: tbatch joins them along each axis" {
    check joining
}

@test "sparse: they survive each format that has fields" {
    check formats
}

@test "sparse: parts that are too large to come with their record" {
    check large_parts
}

@test "sparse: a vocabulary costs no memory" {
    skip_if_sanitized
    check vocabulary
}

@test "sparse: no stage leaves parts that do not fit each other" {
    tmath -n 's = sparse(eye(8))' -o s.npz
    fails 1 'dense\(s\)' tfft --real -f s/values s.npz -o s.npz
    fails 1 'dense\(s\)' tmath 'x[:5]' -f s/values s.npz -o s.npz
    [[ $(tmath 'x * 3' -f s/values s.npz | tmath 'n = sum(dense(s))' --format csv) == 24* ]]
}
