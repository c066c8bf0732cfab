#!/usr/bin/env bats

load helpers

@test "tcmp: tolerances agree with np.isclose" {
    check tolerances
}

@test "tcmp: each kind of difference is placed and named" {
    check differences
}

@test "tcmp: trouble is exit 2, and -q only sets the status" {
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

@test "tcmp: inside tpipe, - is the stage before" {
    py 'tu.save("a.npys", 1.5, 2., 3.)
tu.save("b.npys", 1, 2)'
    tpipe 'tcast f32 | tcmp - a.npys' a.npys
    for files in '- b.npys' 'b.npys -' '- a.npys'; do
        run -1 bash -c "tcast f32 --mean 1 a.npys | tcmp $files"
        local wanted=$output
        run -1 tpipe "tcast f32 --mean 1 | tcmp $files" a.npys
        [[ $output == "$wanted" ]]
    done
    fails 2 'absent.npy' tpipe 'tcast f32 | tcmp - absent.npy' a.npys
}

@test "tcmp: tpipe's -q silences it" {
    py 'tu.save("a.npy", 1)
tu.save("b.npy", 2)'
    run -1 tpipe -q 'tcmp a.npy b.npy'
    [[ -z $output ]]
}

@test "tcmp: long tensors of every kind, against NumPy" {
    check long_tensors
}
