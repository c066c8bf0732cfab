#!/usr/bin/env bats

load helpers

@test "tinfo: figures agree with NumPy for every type, range and kernel" {
    check figures
}

@test "tinfo: a large tensor is described from its slabs" {
    check slabs
}

@test "tinfo: --values prints every value, as text or JSON" {
    check values
}

@test "tinfo: --total pools channels and counts classes" {
    check totals
}

@test "tinfo: a terminal is shown the same view, with the values or their corners" {
    check terminal
}

@test "tinfo: wrong calls" {
    py 'tu.save("x.npy", 1)'
    fails 2 'exclude' tinfo --values --total x.npy
    fails 2 'needs --total' tinfo --channels x.npy
    fails 1 "no field 'y'" tinfo -f y x.npy
    fails 2 'one text' tinfo x.npy -o '{key}.txt'
    fails 2 'one text' tpipe 'tshow --terminal' x.npy -o 'v{n}.txt'
    [[ $(ls) == x.npy ]]
}
