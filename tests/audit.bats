#!/usr/bin/env bats

load helpers

@test "audit: classes and box sizes per part agree with NumPy, in batches too" {
    check balance
}

@test "audit: bad boxes are findings, and what clean datasets have is not" {
    check bad_boxes
}

@test "audit: doubled boxes are those that comparing all pairs finds" {
    check doubled_boxes
}

@test "audit: it tells of what tread sets right or refuses" {
    check mended
}

@test "audit: parts of YOLO that list the same pictures leak" {
    check listed_twice
}

@test "audit: edited copies are found, and other pictures left alone" {
    check copies
}

@test "audit: pictures of any type and layout" {
    check picture_types
}

@test "audit: duplicates, leaks and conflicting labels" {
    check groups
}

@test "audit: a leak between two runs of near-equal frames" {
    check frames
}

@test "audit: equal pictures and crowded boxes take neither quadratic time nor much memory" {
    skip_if_sanitized
    check scale
}

@test "audit: the report is whole in a file, brief on a terminal, and names stay text" {
    check report
}

@test "audit: wrong calls and bad input" {
    py 'tu.save("x.npy", {"a": 1, "b": 2, "boxes": np.zeros((2, 4)), "labels": [1]})'
    fails 2 'excludes' tinfo --audit --total x.npy
    fails 2 'need --audit' tinfo --allow leak x.npy
    fails 2 "no kind 'leaks'; there are .*leak$" tinfo --audit --allow leaks x.npy
    fails 2 'both' tinfo --audit --allow leak --forbid leak x.npy
    fails 2 'from 0 to 4' tinfo --audit --tolerance -1 x.npy
    fails 2 'one field' tinfo --audit -f a,b x.npy
    fails 1 'labels is \(1,\), but boxes is \(2, 4\)' tinfo --audit x.npy -o report.txt
    [[ $(ls) == x.npy ]]
    run -3 tinfo --audit --skip-bad x.npy
}
