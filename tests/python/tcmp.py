"""tcmp against NumPy."""

import numpy as np

import tu


def compare(a, b, options=""):
    """What tcmp says of two lists of records: nothing, and exit 0, if they are the same."""
    tu.save("b.npys", *b)
    done = tu.call("tcmp - b.npys " + options, *a)
    assert done.returncode == bool(done.stdout) and not done.stderr, done
    return done.stdout.decode()


def tolerances():
    rng = np.random.default_rng(6)
    b = rng.normal(size=(600, 500))
    a = (b + rng.normal(size=b.shape) * 1e-3).astype("f4")
    a[0, :3] = b[0, :3] = np.nan, np.inf, -np.inf
    for rtol, atol in ((0, 0), (1e-2, 0), (0, 4e-3), (1e-3, 3e-3)):
        far = np.argwhere(~np.isclose(a.astype("f8"), b, rtol, atol, equal_nan=True))
        said = compare([a], [b], f"--rtol {rtol} --atol {atol}")
        assert f"{len(far)} of 300000 differ, the first at {far[0].tolist()}" in said, said
    assert compare([[1, 2.5, 3, 9]], [[1, 2, 3, 4]]).endswith("the most at [3]: 9 vs 4 (by 5)\n")
    assert compare([a], [b], "--atol .01") == ""
    assert compare([np.inf], [1e308], "--rtol 9") and compare([1.0], [np.inf], "--rtol 9")
    assert compare([np.nan], [0], "--atol inf") and not compare([0.0], [-0.0])
    assert compare([3 + 4j], [0], "--atol 4.9") and not compare([3 + 4j], [0], "--atol 5")


def long_tensors():
    """The count, the first and the worst, in every block and at each level."""
    rng = np.random.default_rng(8)
    for dtype in "u1", "i8", "f2", "f8", "c8", "c16":
        a, b = rng.integers(0, 100, (2, 5003, 2)) @ [1, 1j if dtype[0] == "c" else 0]
        a[:1500] = b[:1500]
        b[4001] = a[4001] + 150
        gaps = abs(a - b)
        for atol in 0, 30:
            far = np.flatnonzero(gaps > atol)
            tu.save("b.npy", b.astype(dtype))
            for level in tu.cpu_levels():
                command = f"tcmp - b.npy --atol {atol}"
                said = tu.call(command, a.astype(dtype), env={"TU_CPU": level}).stdout.decode()
                assert f"{len(far)} of 5003 differ, the first at [{far[0]}]" in said, said
                assert "the most at [4001]" in said and said.endswith("(by 150)\n"), said
    for unit in 1, 1j:
        a, b = np.array([[np.nan, 1, np.nan, np.inf, 5], [np.nan, 9, 0, np.inf, 5]]) + 0 * unit
        assert "2 of 5 differ, the first at [1]" in compare([a], [b])
        assert "the most at [2]" in compare([a], [b])
        assert compare([1e308 * unit], [-1e308 * unit], "--rtol 2") == ""
        assert compare([1e-300 * unit], [2e-300 * unit])


def differences():
    big = 2**63 - 1
    assert f"at [1]: {big} vs {big - 1} (by 1)" in compare([[0, big]], [np.uint64([0, big - 1])])
    assert compare([2**53 + 1], [2.0**53]) and not compare([np.uint8(1)], [{"x": True}])
    a = {"key": "k", "s": ["a", "b"], "t": "a", "u": [1], "v": 1}
    b = {"s": ["a", "cd"], "key": np.array("k", "S9"), "t": 1, "u": 1, "w": 1}
    assert compare([a], [b, b]).splitlines() == [
        'record 0 (k), field s: 1 of 2 differs, at [1]: "b" vs "cd"',
        "record 0 (k), field t: type text vs i64",
        "record 0 (k), field u: shape (1,) vs ()",
        "record 0 (k), field v: only in standard input",
        "record 0 (k), field w: only in b.npys",
        "records: 1 in standard input vs 2 in b.npys",
    ]
    assert compare([a], [b], "--lines 1").endswith("\nand 4 more\n")
    assert compare(range(30), range(1, 31)).splitlines()[20:] == ["and 10 more"]
    assert compare([a], [b], "-f key") == compare([], []) == ""
