#!/usr/bin/env bats

load helpers

@test "figures agree with NumPy for every type, range and kernel" { check describing figures; }
@test "a large tensor is described from its slabs" { check describing slabs; }
@test "--values prints every value, as text or JSON" { check describing values; }
@test "--total pools channels and counts classes" { check describing totals; }
@test "a terminal is shown the same view, with values if they are few" { check describing terminal; }

@test "wrong calls of tinfo" {
    py 'tu.save("x.npy", 1)'
    fails 2 'exclude' tinfo --values --total x.npy
    fails 2 'needs --total' tinfo --channels x.npy
    fails 1 "no field 'y'" tinfo -f y x.npy
}
