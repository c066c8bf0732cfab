#!/usr/bin/env bats
# tcast, against exact arithmetic and NumPy, with each instruction set.

load helpers

@test "tcast: every pair of types at its edges, failing, saturating, wrapping and exact" {
    check all_pairs
}

@test "tcast: every way of rounding" {
    check all_roundings
}

@test "tcast: long arrays of odd length are NumPy's" {
    check long_arrays
}

@test "tcast: every 16-bit float, there and back" {
    check every_half
}

@test "tcast: complex numbers" {
    check complex_numbers
}

@test "tcast: --rescale" {
    check rescaling
}

@test "tcast: --mean and --std" {
    check normalising
}

@test "tcast: stochastic rounding keeps the mean" {
    check stochastic_rounding
}

@test "tcast: -f and --floats" {
    check choice_of_fields
}

# bats test_tags=no_tools
@test "tcast: the kernels of each level equal the portable ones" {
    "$BUILD/tests/unit/cast_kernels"
}

@test "tcast: an error names the first bad value and its index" {
    py 'x = np.zeros((1500, 2000), "f4"); x[1400, 7] = x[1401, 0] = 300; np.save("x.npy", x)'
    fails 1 'x.npy: the value 300 at index \[1400, 7\] .* u8.*--saturate' tcast u8 x.npy -j4
}

@test "tcast: wrong calls and operands" {
    py 'np.save("x.npy", np.ones((2, 4)))'
    fails 2 "TYPE is missing" tcast
    fails 2 "f24" tcast f24 x.npy
    fails 2 "exclude each other" tcast u8 --wrap --saturate x.npy
    fails 2 "trunc" tcast u8 --round up x.npy
    fails 1 '3 values.*\(2, 4\)' tcast f32 --mean 1,2,3 x.npy
    fails 1 'shape \(4, 1\)' tcast f32 --mean '[[1],[2],[3],[4]]' x.npy
    fails 1 'std is 0 for channel 2' tcast f32 --std 1,1,0,1 x.npy
}

@test "tcast: normalising does not make a finite number Inf" {
    py <<'END'
x = np.array([1e300, -1e300, np.inf, np.nan, 0])
for name, dtype in ("f32", "f4"), ("f64", "f8"):
    command, most = f"tcast {name} --std 1e-10", np.finfo(dtype).max
    tu.fails(1, r"index \[0\] does not fit", command, x)
    tu.assert_same(tu.one(f"{command} --saturate", x), np.array([most, -most, *x[2:]], dtype))
    tu.assert_same(tu.one(f"{command} --wrap", x), np.array([np.inf, -np.inf, *x[2:]], dtype))
    tu.assert_same(tu.one(command, x[2:]), x[2:].astype(dtype))
tu.assert_same(tu.one("tcast f64 --mean -1e308 --std 4", [1e308]), [5e307])
tu.fails(1, "does not fit", "tcast f32 --std 1e-307", np.full(9000, 255, "u1"))
tu.fails(1, "mean is inf", "tcast f32 --mean inf", x)
tu.fails(1, "std is nan for channel 1", "tcast f32 --std 1,nan", x[:2])
END
}
