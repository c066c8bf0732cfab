"""tdist against scipy.stats, and its gradients against finite differences."""

import itertools

import numpy as np
from scipy import integrate, special, stats

import tu

LOC, SCALE = np.array([[-1.0], [2.0]]), np.array([0.5, 1.0, 3.0])
DF, CHANCE = np.array([2.5, 7.0, 90.0]), np.array([0.1, 0.45, 0.8])
PROBS, ALPHA = np.array([0.2, 0.5, 0.3]), np.array([1.5, 4.0, 2.5])
MOVED = dict(loc=LOC, scale=SCALE)

# Each family's parameters, with the same distribution in SciPy.
SCALAR_FAMILIES = [
    ("normal", MOVED, stats.norm(LOC, SCALE)),
    ("student-t", dict(df=DF, **MOVED), stats.t(DF, LOC, SCALE)),
    ("uniform", dict(low=-1.5, high=2.25, **MOVED), stats.uniform(LOC - 1.5 * SCALE, 3.75 * SCALE)),
    ("bernoulli", dict(probs=CHANCE), stats.bernoulli(CHANCE)),
    ("bernoulli", dict(logits=special.logit(CHANCE)), stats.bernoulli(CHANCE)),
    ("categorical", dict(probs=2 * PROBS), stats.rv_discrete(values=(range(3), PROBS))),
    ("categorical", dict(logits=np.log(PROBS) + 900), stats.rv_discrete(values=(range(3), PROBS))),
]
MODES = {
    "normal": LOC + 0 * SCALE,
    "student-t": LOC + 0 * SCALE,
    "uniform": np.full((2, 3), np.nan),
    "bernoulli": [0, 0, 1],
    "categorical": 1,
}


def command(family, verb, parameters):
    return f"tdist {family} {verb} " + " ".join(f"--{name} @{name}" for name in parameters)


def tdist(family, verb, parameters, x=0.0):
    return tu.one(command(family, verb, parameters), {"x": x, **parameters})["x"]


def assert_near(got, want, rtol=1e-11, what=""):
    assert got.shape == np.shape(want), (what, got.shape, np.shape(want))
    np.testing.assert_allclose(got, want, rtol=rtol, atol=1e-300, err_msg=what)


def scalar_families():
    x = np.array([-30, -1, 0, 0.5, 1, 2, 3, 40, np.nan]).reshape(-1, 1, 1)
    for family, parameters, same in SCALAR_FAMILIES:
        log_prob = same.logpdf if "loc" in parameters else same.logpmf
        assert_near(tdist(family, "log-prob", parameters, x), log_prob(x), what=family)
        assert_near(tdist(family, "cdf", parameters, x), same.cdf(x), what=family)
        for verb, want in ("mean", same.mean), ("variance", same.var), ("entropy", same.entropy):
            assert_near(tdist(family, verb, parameters), want(), 1e-8, f"{family} {verb}")
        tu.assert_same(tdist(family, "mode", parameters), MODES[family], family)
    assert tdist("bernoulli", "mode", dict(probs=0.5)) == 0
    assert tdist("categorical", "mode", dict(probs=[1, 2, 2])) == 1


def student_extremes():
    df = np.array([0.05, 1, 2, 39, 41, 1e3, 9e4, 2e5, 1e9])[:, None]
    x = np.array([-np.inf, -25, -5, -1.8, -1.6, -1e-3, 0, 0.7, 6, np.inf])
    assert_near(tdist("student-t", "cdf", dict(df=df), x), stats.t.cdf(x, df), 1e-9)
    assert_near(tdist("student-t", "cdf", dict(df=1), -1e200), 1e-200 / np.pi)
    for df in 1e15, np.inf:
        assert_near(tdist("student-t", "log-prob", dict(df=df), x), stats.norm.logpdf(x))
        assert_near(tdist("student-t", "entropy", dict(df=df)), stats.norm.entropy())
    parameters = dict(df=[0.5, 1, 1.5, 2, 4])
    tu.assert_same(tdist("student-t", "mean", parameters), [np.nan, np.nan, 0, 0, 0])
    tu.assert_same(tdist("student-t", "variance", parameters), [np.nan, np.nan, np.inf, np.inf, 2])


def multinomial():
    parameters, same = dict(probs=PROBS, count=7), stats.multinomial(7, PROBS)
    x = np.array(list(itertools.product(range(-1, 8), repeat=3)))
    assert_near(tdist("multinomial", "log-prob", parameters, x), same.logpmf(x))
    assert_near(tdist("multinomial", "mean", parameters), same.mean())
    assert_near(tdist("multinomial", "variance", parameters), same.cov().diagonal())
    for probs in np.random.default_rng(1).dirichlet([0.7] * 3, 10):
        best = x[stats.multinomial.logpmf(x, 7, probs).argmax()]
        tu.assert_same(tdist("multinomial", "mode", dict(probs=probs, count=7)), best)
    counts = [1, 7, 500]
    want = [stats.multinomial.entropy(n, PROBS) for n in counts]
    assert_near(tdist("multinomial", "entropy", dict(probs=PROBS, count=counts)), want, 1e-9)
    normal_limit = np.log(2 * np.pi * np.e * 1e9) + np.log(PROBS.prod()) / 2
    assert_near(tdist("multinomial", "entropy", dict(probs=PROBS, count=1e9)), normal_limit, 1e-9)
    certain = dict(probs=[0.0, 1.0], count=3)
    assert tdist("multinomial", "entropy", certain) == 0
    tu.assert_close(tdist("multinomial", "log-prob", certain, [[0, 3], [1, 2]]), [0, -np.inf], 0)


def dirichlet():
    same, parameters = stats.dirichlet(ALPHA), dict(concentration=ALPHA, **MOVED)
    shift, both = np.log(SCALE).sum(), np.ones(2)
    got = tdist("dirichlet", "log-prob", parameters, LOC + SCALE * PROBS)
    assert_near(got, both * same.logpdf(PROBS) - shift)
    assert_near(tdist("dirichlet", "entropy", parameters), both * same.entropy() + shift)
    assert_near(tdist("dirichlet", "mean", parameters), LOC + SCALE * same.mean())
    assert_near(tdist("dirichlet", "variance", parameters), 0 * LOC + SCALE**2 * same.var())
    got = tdist("dirichlet", "mode", dict(concentration=[[2, 4], [1, 4]]))
    tu.assert_same(got, [[0.25, 0.75], [np.nan, np.nan]])
    got = tdist("dirichlet", "log-prob", dict(concentration=[1, 1]), [[0, 1], [-1, 2], [1, 1]])
    tu.assert_same(got, [0, -np.inf, -np.inf])


def sample(words, count=20000):
    return tu.one(f"tdist {words} --shape {count} --seed 1")


def assert_follows(values, same, what):
    assert stats.kstest(values, same.cdf).pvalue > 1e-4, what


def assert_counts_follow(values, same, what):
    """Spreading each value over its step of the cdf makes them uniform."""
    jitter = np.random.default_rng(0).random(len(values))
    assert_follows(same.cdf(values) - jitter * same.pmf(values), stats.uniform, what)


def continuous_samples():
    for words, same in {
        "normal sample --loc 1 --scale 2": stats.norm(1, 2),
        "uniform sample --low 2 --high 3 --scale 2 --loc -1": stats.uniform(3, 2),
        "student-t sample --df .3": stats.t(0.3),
        "student-t sample --df 5 --loc 1 --scale 2": stats.t(5, 1, 2),
    }.items():
        assert_follows(sample(words), same, words)
    for alpha in [0.05, 0.5, 1], [1, 3, 2], [1e4, 2e4, 0.9]:
        rows = sample(f"dirichlet sample --type f64 --concentration '{alpha}'")
        tu.assert_close(rows.sum(1), np.ones(len(rows)), 1e-14)
        for column, a in zip(rows.T, alpha):
            assert_follows(column, stats.beta(a, sum(alpha) - a), alpha)
    rows = sample("dirichlet sample --concentration 1e-6,3e-6")
    assert rows.min() > 0 and abs(rows[:, 0].mean() - 0.25) < 0.015
    assert sample("uniform sample --low 1 --high 1.0000005").max() < np.float32(1.0000005)


def discrete_samples():
    rows = sample("bernoulli sample --probs 0,.3,1")
    assert rows[:, 0].max() == 0 and rows[:, 2].min() == 1
    assert_counts_follow(rows[:, 1], stats.bernoulli(0.3), "bernoulli")
    probs = np.array([0, 0.2, 0, 0.79, 0.01, 0])
    values = sample(f"categorical sample --probs '{probs.tolist()}'")
    assert set(values) == {1, 3, 4}
    assert_counts_follow(values, stats.rv_discrete(values=(range(6), probs)), "categorical")
    for count in 1, 30, 1000, 10**7:
        rows = sample(f"multinomial sample --count {count} --probs '{probs.tolist()}'", 8000)
        assert (rows.sum(1) == count).all() and not rows[:, probs == 0].any()
        for k in 1, 3, 4:
            assert_counts_follow(rows[:, k], stats.binom(count, probs[k]), count)
    assert (sample(f"multinomial sample --count {2**53} --probs 1,2", 50).sum(1) == 2**53).all()


def shapes_types_and_seeds():
    words = "tdist dirichlet sample --concentration [[.5,2],[3,1]] --shape 100,90"
    first = tu.one(f"{words} --seed 1 -j 1")
    assert (first.shape, first.dtype) == ((100, 90, 2, 2), "f4")
    tu.assert_same(tu.one(f"{words} --seed 1 -j 4"), first)
    assert (tu.one(f"{words} --seed 2") != first).mean() > 0.99
    assert tu.one("tdist categorical sample --logits [[0,1],[1,0]] --shape 0,3").shape == (0, 3, 2)
    assert tu.one("tdist normal sample --loc []").shape == (0,)
    assert tu.one("tdist normal entropy").dtype == "f8"
    for dtype, result in ("f2", "f2"), ("f4", "f4"), ("u1", "f4"), ("i4", "f8"):
        assert tu.one("tdist normal cdf --loc .1", np.ones(2, dtype)).dtype == result
    for verb in "sample", "mean":
        assert tu.one(f"tdist normal {verb} --type f16").dtype == "f2"
        for loc, scale, result in ("f2", "f2", "f2"), ("f2", "f4", "f4"), ("f8", "f4", "f8"):
            parameters = dict(loc=np.zeros(2, loc), scale=np.ones(2, scale))
            assert tdist("normal", verb, parameters).dtype == result, (verb, loc, scale)
    assert tu.one("tdist bernoulli sample --probs .5").dtype == "i8"
    tu.assert_same(tu.one("tdist student-t variance --df 2 --strict"), np.inf)
    record = dict(m=np.zeros(3, "f4"), s=np.ones(3, "f4"))
    one, two = tu.run("tdist normal sample --loc @m --scale 2", record, record)
    assert list(one) == ["m", "s", "x"] and one["x"].dtype == "f4" and (one["x"] != two["x"]).all()
    assert list(tu.one("tdist normal mean --loc @m -f new", record)) == ["m", "s", "new"]


def gradients():
    moved = dict(loc=LOC / 50, scale=1 + SCALE / 50)
    x = np.array([0.3, -1.2, 2.9])
    cases = [(f, p, x if "loc" in p else np.array([0, 1, 1])) for f, p, _ in SCALAR_FAMILIES[:6]]
    cases += [
        ("categorical", dict(logits=LOC * PROBS), np.array([[0, 1], [1, 1]])),
        ("multinomial --count 6", dict(probs=PROBS), np.array([1, 3, 2])),
        ("multinomial --count 6", dict(logits=PROBS), np.array([0, 4, 2])),
        ("dirichlet", dict(concentration=ALPHA, **moved), moved["loc"] + moved["scale"] * PROBS),
    ]
    for family, parameters, x in cases:
        own_verbs = {"multinomial --count 6": [], "dirichlet": ["mode"]}.get(family, ["cdf"])
        for verb in "log-prob", "mean", "variance", "entropy", *own_verbs:
            values = x / 20 + LOC if (family, verb) == ("uniform", "log-prob") else x
            names = [*parameters, "x"] if x.dtype.kind == "f" else parameters
            words = ["tgrad", "--check", "--dy", "1.5", "--wrt", ",".join(names)]
            tu.one([*words, command(family, verb, parameters)], {"x": values, **parameters})


def student_cdf_by_df():
    """Against the integral of the density's own derivative."""

    def slope(t, df):
        peak = special.digamma((df + 1) / 2) - special.digamma(df / 2) - 1 / df
        fall = (df + 1) * t * t / (df * (df + t * t)) - np.log1p(t * t / df)
        return stats.t.pdf(t, df) * (peak + fall) / 2

    x, df = np.array([-8, -1.7, 0.4, 3, -6]), np.array([0.7, 3, 12, 40, 2000])
    got = tu.one("tgrad --wrt df --dy 1 'tdist student-t cdf --df @df'", dict(x=x, df=df))["df"]
    tails = [integrate.quad(slope, abs(t), np.inf, (n,), epsabs=0)[0] for t, n in zip(x, df)]
    assert_near(got, -np.sign(x) * tails, 1e-6)


def in_slabs():
    rng = np.random.default_rng(9)
    x = rng.normal(size=(2, 1100, 500))
    for shape in (), (500,), (1100, 1), (2, 1, 1), (2, 1, 1, 1):
        np.save("loc.npy", loc := rng.normal(size=shape))
        got = tu.one("tdist normal log-prob --loc loc.npy", x)
        tu.assert_close(got, -(x - loc) ** 2 / 2 - np.log(2 * np.pi) / 2, 1e-14, shape)
