#!/usr/bin/env bats

load helpers

@test "tolerances agree with np.isclose" { check describing tolerances; }
@test "each kind of difference is placed and named" { check describing differences; }

@test "trouble is exit 2, and -q only sets the status" {
    py 'tu.save("a.npys", 1, 2)
tu.save("b.npy", 3)'
    head -c -1 a.npys >cut.npys
    fails 2 'absent.npy' tcmp a.npys absent.npy
    fails 2 'cut.npys' tcmp b.npy cut.npys
    fails 2 'two files' tcmp a.npys
    fails 2 'standard input' tcmp - -
    fails 2 'negative' tcmp a.npys b.npy --atol -1
    fails 2 "no field 'y'" tcmp a.npys b.npy -f y
    run -1 tcmp -q a.npys b.npy
    [[ -z $output ]]
}
