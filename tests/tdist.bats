#!/usr/bin/env bats

load helpers

@test "tdist: the families of single numbers agree with SciPy" {
    check scalar_families
    check student_extremes
}

@test "tdist: multinomial and dirichlet agree with SciPy" {
    check multinomial
    check dirichlet
}

@test "tdist: samples follow their distributions" {
    check continuous_samples
    check discrete_samples
}

@test "tdist: rounding keeps samples in the support" {
    for type in f16 bf16 f32; do
        for ends in '0 1' '-1.3 -0.7' '1000.1 1009' '-0.0000003 0.0000001'; do
            read -r low high <<<"$ends"
            tdist uniform sample --low "$low" --high "$high" --type $type --shape 20000 --seed 1 |
                tcast f32 -o x.npy
            py "x = np.load('x.npy')
assert x.size == 20000 and (($low <= x) & (x < $high)).all()"
        done
        tdist dirichlet sample --concentration .01,.01,1 --type $type --shape 100 --seed 1 |
            tcast f32 -o x.npy
        py 'x = np.load("x.npy"); assert x.shape == (100, 3) and (x > 0).all()'
    done
}

@test "tdist: shapes, types, fields and seeds" {
    check shapes_types_and_seeds
}

@test "tdist: large values, in slabs where the parameters allow" {
    check in_slabs
}

@test "tdist: gradients of values and parameters" {
    check gradients
    check student_cdf_by_df
    tdist normal mean -o x.npy
    fails 2 'tdist sample has no gradient' tgrad 'tdist normal sample --loc @x' x.npy
}

@test "tdist: bad parameters" {
    fails 2 'scale must be finite and above 0, not -2 at \[1\]' tdist normal mean --scale 1,-2
    fails 2 'df must be above 0' tdist student-t mean --df 0
    fails 2 'above --low' tdist uniform sample --low 1
    fails 2 'from 0 to 1, not 1.5' tdist bernoulli sample --probs 1.5
    fails 2 'not nan' tdist categorical sample --logits 0,nan
    fails 2 'any chance in row \[1\]' tdist categorical sample --probs '[[1,0],[0,0]]'
    fails 2 'needs categories' tdist dirichlet mean --concentration 1
    fails 2 'whole number' tdist multinomial sample --probs 1,1 --count 1.5
    fails 2 'do not broadcast' tdist normal sample --loc 1,2 --scale 1,2,3
    tmath -n '[1, -2]' -o s.npy
    fails 1 'scale must be finite and above 0, not -2' tdist normal mean --scale s.npy
    fails 2 'scale must be finite and above 0, not 0' tdist normal cdf --loc s.npy --scale 0 s.npy
    fails 1 'mode is undefined at \[0\]' tdist dirichlet mode --concentration 1,2 --strict
    tdist normal sample --shape 3 -o x.npy
    fails 1 'there are 2 categories' tdist dirichlet log-prob --concentration 1,2 x.npy
}

@test "tdist: wrong calls" {
    fails 2 'either --probs or --logits' tdist bernoulli mean
    fails 2 'either --probs or --logits' tdist bernoulli mean --probs 1 --logits 1
    fails 2 'no cdf' tdist dirichlet cdf --concentration 1,2
    fails 2 'df NU is needed' tdist student-t mean
    fails 2 'does not go with bernoulli' tdist bernoulli mean --probs 1 --loc 1
    fails 2 'sample only' tdist normal mean --shape 2
    fails 2 'size -1' tdist normal sample --shape -1
    fails 2 'float type' tdist normal sample --type i8
    fails 2 'reads no input' tdist normal mean x.npy
}

@test "tdist: --type narrows only the result of a density or a statistic" {
    py <<'END'
for command, values in [
    ("normal log-prob --loc 1e9", [1e9 + np.arange(3)]),
    ("normal cdf --loc 1000000001", [10**9 + np.arange(3)]),
    ("student-t log-prob --df 2 --loc 1e300 --scale 1e299", [[0.0]]),
    ("multinomial log-prob --probs 1,1 --count 33554434", [[16777217, 16777217]]),
    ("uniform variance --low 1e9 --high 1000000001", []),
]:
    want = tu.one(f"tdist {command}", *values)
    assert want.dtype == "f8" and np.isfinite(want).all()
    for name, dtype in ("f32", "f4"), ("f16", "f2"):
        tu.assert_same(tu.one(f"tdist {command} --type {name}", *values), want.astype(dtype))
END
}

@test "tdist: the shares of categories sum to 1, whatever their weights" {
    py <<'END'
tu.assert_same(tu.one("tdist categorical cdf --probs 1,1,1,1,1,1,1,1,1", [8, 9, 10]), np.ones(3))
tu.assert_same(tu.one("tdist categorical mean --probs [[1e308,1e308],[1e-300,0]]"), [0.5, 0])
tu.assert_same(tu.one("tdist multinomial mean --probs 1e308,1e308 --count 4"), [2.0, 2])
END
}

@test "tdist: literals that a sample's type cannot tell apart are a wrong call" {
    fails 2 'must be above --low' tdist uniform sample --low 1 --high 1.00000001
}
