"""tcast against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np

import process
import tu

INTEGERS = {f"{k}{bits}": np.dtype(f"{k}{bits // 8}") for k in "ui" for bits in (8, 16, 32, 64)}
# The bits of precision, and the greatest exponent.
FLOATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}
PARTS = {"c64": "f32", "c128": "f64"}
TYPES = ["bool", *INTEGERS, *FLOATS, *PARTS]
NUMPY = {"bool": "?", "f16": "f2", "f32": "f4", "f64": "f8", "c64": "c8", "c128": "c16", **INTEGERS}
ROUND = {"trunc": math.trunc, "nearest": round, "floor": math.floor, "ceil": math.ceil}


def to_float(value, name, mode, misfit):
    bits, top = FLOATS[name]
    if value == 0 or not math.isfinite(value):
        return float(value)
    exponent = abs(value).bit_length() if isinstance(value, int) else math.frexp(value)[1]
    step = Fraction(2) ** (max(exponent, 2 - top) - bits)
    rounded = ROUND[mode](Fraction(value) / step) * step
    greatest = (2**bits - 1) * 2 ** (top + 1 - bits)
    if abs(rounded) > greatest:
        rounded = {"--saturate": greatest, "--wrap": math.inf}.get(misfit)
    return None if rounded is None else math.copysign(rounded, value)


def to_integer(value, name, mode, misfit):
    low, high = np.iinfo(INTEGERS[name]).min, np.iinfo(INTEGERS[name]).max
    whole = ROUND[mode](value) if math.isfinite(value) else value
    if misfit == "--saturate":
        return 0 if math.isnan(whole) else min(max(whole, low), high)
    if misfit == "--wrap" and math.isfinite(whole):
        return (whole - low) % (high - low + 1) + low
    return whole if low <= whole <= high else None


def converted(value, name, mode, misfit):
    """What a real number becomes, or None if it is refused."""
    if name == "bool":
        result = value != 0
    elif name in INTEGERS:
        result = to_integer(value, name, mode or "trunc", misfit)
    else:
        result = to_float(value, PARTS.get(name, name), mode or "nearest", misfit)
    is_kept = result == value or (result != result and value != value)
    return result if is_kept or misfit != "--exact" else None


def tensor(values, name):
    if name == "bf16":
        return (np.array(values, "f4").view("u4") >> 16).astype("u2").view("V2")
    return np.array(values, NUMPY[name])


def edge_values(name):
    """Values of a type at which some conversion changes its behaviour."""
    values = [0, 1, -1, 257, 259, 2049, 2051, 65504, 65519, 65520, 2**60 + 2**36 + 1]
    for bits in 7, 8, 15, 16, 24, 31, 32, 53, 62, 63, 64:
        values += [2**bits - 1, 2**bits, 2**bits + 1, -(2**bits), -(2**bits) - 1]
    values += [-0.0, 0.5, -0.5, 1.5, 2.5, -2.7, 255.5, 1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40]
    values += [2.0**-25, 3 * 2.0**-25, 1e-40, -1e-46, 5e-324, 3.39e38, 3.4e38, -3.5e38, 1e300]
    values += [math.inf, -math.inf, math.nan]
    held = [converted(value, name, None, None) for value in values]
    return list({repr(v): int(v) if name == "bool" else v for v in held if v is not None}.values())


def assert_identical(got, wanted, what):
    assert got.dtype == wanted.dtype, (what, got.dtype)
    if got.dtype.kind == "V":
        got, wanted = tu.bf16_to_f32(got), tu.bf16_to_f32(wanted)
    assert repr(got.tolist()) == repr(wanted.tolist()), (what, got, wanted)


def check_target(to, mode, misfit, levels):
    """Each value is a record of its own, so that one which a kernel hands back hides no other."""
    cases = [(v, name, converted(v, to, mode, misfit)) for name in TYPES for v in EDGES[name]]
    kept = [case for case in cases if case[2] is not None]
    words = ["tcast", to, "--skip-bad", "-j1", *(["--round", mode] if mode else [])]
    for level in levels:
        done = process.run(words + [misfit] * bool(misfit), EDGE_STREAM, env={"TU_CPU": level})
        what = (to, mode, misfit, level)
        assert done.returncode == (3 if len(kept) < len(cases) else 0), (what, done.returncode)
        assert done.stderr.count(b"at index [0]") == len(cases) - len(kept), what
        size = len(tu.encode([tensor([0], to)]))
        assert len(done.stdout) == size * len(kept), what
        item = tensor([0], to).dtype
        data = np.frombuffer(done.stdout, "u1").reshape(-1, size)[:, size - item.itemsize:]
        assert_identical(data.copy().view(item)[:, 0], tensor([c[2] for c in kept], to), what)


EDGES = {name: edge_values(name) for name in TYPES}
EDGE_STREAM = tu.encode(tensor([value], name) for name in TYPES for value in EDGES[name])


def all_pairs():
    levels = tu.cpu_levels()
    for to in TYPES:
        for misfit in None, "--saturate", "--wrap", "--exact":
            check_target(to, None, misfit, levels)


def all_roundings():
    levels = tu.cpu_levels()
    for to in *INTEGERS, *FLOATS:
        for mode in ROUND:
            check_target(to, mode, "--saturate", levels)


def long_arrays():
    values = np.random.default_rng(0).uniform(0, 127, 70001)
    arrays = [values.astype(NUMPY[name]) for name in NUMPY]
    for level in tu.cpu_levels():
        for to, code in NUMPY.items():
            for got, x in zip(tu.each(f"tcast {to}", *arrays, env={"TU_CPU": level}), arrays):
                assert got.tobytes() == x.real.astype(code).tobytes(), (x.dtype, to, level)


def every_half():
    halves = np.arange(1 << 16).astype("u2")
    wide = {"f16": halves.view("f2").astype("f4"), "bf16": tu.bf16_to_f32(halves)}
    for level in tu.cpu_levels():
        for name, stored in ("f16", halves.view("f2")), ("bf16", halves.view("V2")):
            tu.assert_same(tu.one("tcast f32", stored, env={"TU_CPU": level}), wide[name])
            is_number = ~np.isnan(wide[name])
            back = tu.one(f"tcast {name} --exact", wide[name], env={"TU_CPU": level})
            tu.assert_same(back.view("u2")[is_number], halves[is_number])
            assert np.isnan(wide[name][back.view("u2")][~is_number]).all()


def complex_numbers():
    z = np.complex128([1 + 2j, 0, 1e-3j])
    tu.assert_same(tu.one("tcast c64", z), z.astype("c8"))
    tu.assert_same(tu.one("tcast bool", z), [True, False, True])
    tu.assert_same(tu.one("tcast c128 --mean 1 --std 2", z), (z - 1) / 2)
    tu.fails(1, r"\[0\] has an imaginary part", "tcast f64 --saturate", z)
    tu.fails(1, r"index \[1\]", "tcast c64", np.complex128([1, 1e300j]))


def rescaling():
    pixels = np.arange(256, dtype="u1")
    tu.assert_same(tu.one("tcast f32 --rescale", pixels), pixels.astype("f4") / np.float32(255))
    tu.assert_same(tu.one("tcast u16 --rescale", pixels), pixels.astype("u2") * 257)
    tu.assert_same(tu.one("tcast u8 --rescale", pixels.astype("u2") * 257), pixels)
    signed = np.int16([-32768, -1, 0, 32767])
    tu.assert_same(tu.one("tcast f64 --rescale", signed), signed / 32767)
    floats = np.float32([-1, 0, 0.5, 0.999, 1, 2, np.nan])
    tu.assert_same(tu.one("tcast u8 --rescale", floats), np.uint8([0, 0, 128, 255, 255, 255, 0]))
    tu.assert_same(tu.one("tcast i64 --rescale", floats[4:5]), [2**63 - 1])
    tu.assert_same(tu.one("tcast f64 --rescale", floats), floats.astype("f8"))


def normalising():
    rng = np.random.default_rng(1)
    for shape in (3,), (5, 7, 3), (101, 257, 3), (9001, 1), (3000, 5), (0, 3):
        x = rng.integers(0, 256, shape).astype("u1")
        mean, std = rng.random((2, shape[-1]))
        words = ["--mean", ",".join(map(repr, mean.tolist())), "--std", std.tolist()]
        for to in "f16", "f32", "f64":
            got = tu.one(["tcast", to, "--rescale", *words], x)
            tu.assert_same(got, ((x / 255 - mean) / std).astype(NUMPY[to]), shape)


def stochastic_rounding():
    count = 40000
    for to, value, low, high in ("i8", -2.3, -3, -2), ("f16", 2049.5, 2048, 2050):
        got = tu.one(f"tcast {to} --round stochastic --seed 1", np.full(count, value))
        assert set(got.tolist()) == {low, high}
        assert abs(got.astype("f8").mean() - value) < 2.5 * (high - low) / math.sqrt(count)
    values = np.random.default_rng(2).normal(0, 30, 3001)
    for to in "bf16", "f16", "f32", "i64":
        # An infinity sends its whole block down the path that takes one value at a time.
        spoilt = np.where(np.arange(3001) % 1000 == 0, np.inf, values)
        command = f"tcast {to} --round stochastic --saturate --seed 1"
        quick, careful = (tu.one(command, x)[np.isfinite(spoilt)] for x in (values, spoilt))
        assert quick.tobytes() == careful.tobytes(), to
    z = tu.one("tcast c64 --round stochastic --seed 1", np.full(99, (1 + 2**-24) * (1 + 1j)))
    assert (z.real != z.imag).any()
    tu.assert_same(tu.one("tcast u8 --round stochastic", np.arange(9.0)), np.arange(9, dtype="u1"))


def choice_of_fields():
    record = {"key": "k", "w1": np.ones(2), "w2": np.ones(1, "f4"), "step": np.int64(3)}

    def types(options):
        return [value.dtype.name for value in tu.one(f"tcast float16 {options}", record).values()]

    assert types("--floats") == ["bytes8", "float16", "float16", "int64"]
    assert types("--floats -f w1,step") == ["bytes8", "float16", "float32", "int64"]
    assert types("-f *2,step") == ["bytes8", "float64", "float16", "float16"]
    tu.fails(1, "no main field.*-f", "tcast f16", record)
    tu.fails(1, "k: field key: cannot convert text", "tcast f16 -f key", record)
