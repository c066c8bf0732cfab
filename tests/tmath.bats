#!/usr/bin/env bats
# tmath: its language, its functions and their gradients.
# shellcheck disable=SC2016

load helpers

# bats test_tags=no_tools
@test "tmath: the kernels agree with the C library and with each other" {
    "$BUILD/tests/unit/elementwise"
}

@test "tmath: operators have Python's precedence" {
    check language.precedence
}

@test "tmath: NumPy's methods and keywords, and Python's negative powers" {
    check language.numpy_spellings
}

@test "tmath: operators by their names, and in assignments" {
    check language.operators_by_name
}

@test "tmath: elementwise functions, also at zeros, Inf and NaN" {
    check values.elementwise
}

@test "tmath: complex numbers" {
    check values.complex_numbers
}

@test "tmath: integers are exact" {
    check values.integers
}

@test "tmath: the types of results" {
    check language.types
}

@test "tmath: broadcasting, across blocks" {
    check values.broadcasting
}

@test "tmath: reductions and sorting along any axes" {
    check values.reductions
}

@test "tmath: subscripts" {
    check arrays.subscripts
}

@test "tmath: functions of shape, and new tensors" {
    check arrays.shapes
    check arrays.short_rows_move_whole
}

@test "tmath: resize" {
    check resampling.resize_values
    check resampling.resize_axes_and_types
    check resampling.antialiasing
    check resampling.rate_follows
}

@test "tmath: grid_sample" {
    check resampling.grid_sample_values
}

@test "tmath: the gradients of resize and grid_sample, on any number of threads" {
    check resampling.gradients
    check resampling.large
}

@test "tmath: resize and grid_sample keep NaN in its place, and refuse what they cannot do" {
    check resampling.wild_values
    check resampling.refusals
}

@test "tmath: text" {
    check arrays.text_tensors
}

@test "tmath: matrix products" {
    check values.matrices
    check values.products_in_blocks
    check values.complex_products
}

@test "tmath: gathering, scattering and encoding" {
    check arrays.scattering
    check arrays.counting_long_rows
}

@test "tmath: sorting rows of every length and type" {
    check arrays.sorting
}

@test "tmath: medians and quantiles, by sorting and by selection" {
    check statistics.quantiles
    check statistics.selection_in_every_type
}

@test "tmath: reductions without NaN" {
    check statistics.without_nan
}

@test "tmath: histograms, and Otsu's threshold" {
    check statistics.histograms
    check statistics.otsu
}

@test "tmath: unique, searchsorted and interp" {
    check statistics.unique
    check statistics.searches
}

@test "tmath: statistics refuse what has no answer" {
    check statistics.refusals
}

@test "tmath: inverse and hyperbolic trigonometry" {
    check everyday.trigonometry
}

@test "tmath: differences, transforms, windows and grids" {
    check everyday.signals
    check everyday.grids
}

@test "tmath: several results unpack" {
    check everyday.unpacking
}

@test "tmath: NumPy's namespaces and types, beside fields of those names" {
    check everyday.names
}

@test "tmath: linear algebra" {
    need_lapack
    check algebra.square
    check algebra.oblong
    check algebra.least_squares
    check algebra.refusals
}

@test "tmath: the gradients of linear algebra" {
    need_lapack
    check gradients.samples_on_lapack
    check algebra.gradients
}

@test "tmath: LAPACK starts no threads, and ends under any limit of memory" {
    need_lapack
    skip_if_sanitized
    check algebra.threads_and_limits
}

@test "tmath: einsum" {
    check layers.einsum
}

@test "tmath: topk, among ties and NaN" {
    check layers.topk
}

@test "tmath: normalisation, with channels on any axis" {
    check layers.norms
    check layers.norms_over_any_axes
    check layers.norms_far_from_zero
    check layers.norm_types
    check layers.norm_gradients
}

@test "tmath: attention, and its gradients" {
    check layers.attention
}

@test "tmath: dropout" {
    check layers.dropout
}

@test "tmath: threads change no layer" {
    check layers.threads_change_nothing
}

@test "tmath: layers, einsum and topk refuse what does not fit" {
    check layers.mistakes
}

@test "tmath: statements, names and results" {
    check language.statements
}

@test "tmath: no argument, however odd, makes it crash" {
    check language.odd_arguments
}

@test "tmath: draws" {
    check values.draws
}

@test "tmath: slabs and threads change nothing" {
    check large.slabs
    check large.along_an_axis
    check large.types_of_slabs
}

@test "tmath: crops, reductions and programs on a huge tensor in a pipe" {
    check large.huge_views
    check large.huge_reductions
    check large.huge_statistics
    check large.huge_programs
}

@test "tmath: those take little memory" {
    skip_if_sanitized
    check large.huge_memory
}

@test "tmath: every function's gradient is right, or marked as absent" {
    check gradients.every_function
}

@test "tmath: gradients of longer expressions" {
    check gradients.combinations
}

@test "tmath: gradients at ties and kinks" {
    check gradients.kinks
}

@test "tmath: gradients of narrow types and large tensors" {
    check gradients.narrow_and_large
}

@test "tmath: an elementwise program answers before a large tensor has all come" {
    py "
import sys
np.lib.format.write_array_header_1_0(sys.stdout.buffer, {'descr': '<f4', 'fortran_order': False, 'shape': (1 << 30, 1024)})
sys.stdout.buffer.write(bytes(32 << 20))" >start.npy
    # shellcheck disable=SC2002
    size=$(cat start.npy | tmath 'assert(x == 0); relu(x + ones(1024))' 2>/dev/null | wc -c) || true
    ((size > 16 << 20))
}

@test "tmath: a mistake in the text is a wrong call that points at its place" {
    fails 2 'EXPRESSION is missing' tmath
    fails 2 'column 1, at the end: expected a value' tmath -n ''
    fails 2 "column 5, at '\*': expected a value" tmath -n '1 + * 2'
    fails 2 "line 2, column 3, at '2': expected an operator" tmath -n $'a = 1\n1 2'
    fails 2 "column 6, at the end: expected ',' or '\)'" tmath -n 'sum(1'
    fails 2 "column 3, at '\\$'" tmath -n '1 $ 2'
    fails 2 "'1x': this is not a number" tmath -n '1x'
    fails 2 'overflows i64' tmath -n '9223372036854775808'
    fails 2 'closing ` is missing' tmath -n '`a'
    fails 2 "no function 'sine'" tmath -n 'sine(1)'
    fails 2 "no keyword 'dim' in sum\(x, axis" tmath -n 'sum(1, dim=0)'
    fails 2 "'shape' is missing" tmath -n 'reshape(1)'
    fails 2 'too many arguments' tmath -n 'exp(1, 2)'
    fails 2 'given twice' tmath -n 'sum(1, 0, axis=0)'
    fails 2 'cannot follow' tmath -n 'sum(axis=0, 1)'
    fails 2 'backquotes' tmath -n 'bn1.weight'
    fails 2 'only a name can be assigned' tmath -n 'x[0] = 1'
    fails 2 'too deep' tmath -n "$(printf '(%.0s' {1..9999})"
    fails 2 'too deep' tmath -n "1$(printf '+1%.0s' {1..9999})"
    fails 2 'f33' tmath -n 'cast(1, "f33")'
    fails 2 'mode is one of' tmath -n 'pad([1], 1, "mean")'
    fails 2 'reads no input' tmath -n 1 x.npy
}

@test "tmath: a product of integers with a zero among them cannot overflow" {
    for row in 0 30 63; do
        tmath -n "x = where(arange(64)[:, None] == $row, [0, 0], [10, -99])
            assert(prod(x) == 0); assert(prod(x, 0) == 0); assert(prod(x.T, 1) == 0)" >/dev/null
    done
    tmath -n 'assert(prod(cast([[0, 200], [200, 200]], "u8"), 1) == [0, 40000])' >/dev/null
    fails 1 'overflows i64' tmath -n 'prod([[0, 2], [2 ** 62, 2]], 1)'
}

@test "tmath: bad data fails the record, and says where and why" {
    fails 1 "column 5, at 'b'.*parameter" tmath -n '1 + b'
    fails 1 "'ones\(2\) \+ ones\(3\)': the shapes \(2,\) and \(3,\)" tmath -n '1 * (ones(2) + ones(3))'
    fails 1 'add\(9223372036854775807, 1\) overflows' tmath -n '[0, 9223372036854775807] + 1'
    for text in '3 ** 40' '4294967296 * 4294967296' 'abs(-9223372036854775807 - 1)' \
        'sum([2 ** 62, 2 ** 62])' 'prod([2 ** 62, 2])' 'cumsum([2 ** 62, 2 ** 62])' \
        '[2 ** 62] @ [2]' 'segment_sum([2 ** 62, 2 ** 62], [0, 0], 1)' 'cast(1e19, "u64") + 0'; do
        fails 1 'overflows i64' tmath -n "$text"
    done
    fails 1 'by zero' tmath -n '1 // 0'
    fails 1 'by zero' tmath -n '1 % 0'
    fails 1 'index -1 at \[0\] is out of range$' tmath -n 'stitch([[-1]], [[1]])'
    fails 1 'make the base a float' tmath -p n=2 -n 'n ** -1'
    fails 1 'assertion failed, first at \[1\]' tmath -n 'assert([1, 0, 0])'
    fails 1 ': too small$' tmath -n 'assert(1 > 2, "too small")'
    fails 1 'index 3 is out of range' tmath -n 'ones(3)[3]'
    fails 1 'index -1 at \[1\]' tmath -n 'one_hot([0, -1], 2)'
    fails 1 '0\.5' tmath -n 'ones(3)[[.5]]'
    fails 1 'too many subscripts' tmath -n 'ones(3)[0, 0]'
    fails 1 'step cannot be 0' tmath -n 'ones(3)[::0]'
    fails 1 'mask of shape \(2,\)' tmath -n 'ones(3)[ones(2) > 0]'
    fails 1 'no axis 2' tmath -n 'sum(ones(3), 2)'
    fails 1 'given twice' tmath -n 'transpose(eye(2), [0, 0])'
    fails 1 'empty axis' tmath -n 'max(ones(0))'
    fails 1 'reshape \(5,\) to \(-1, 2\)' tmath -n 'reshape(ones(5), [-1, 2])'
    fails 1 '\(2, 3\) and \(2,\)' tmath -n 'ones([2, 3]) @ ones(2)'
    fails 1 'differ' tmath -n '[[1], [1, 2]]'
    fails 1 'impossible' tmath -n 'zeros([2 ** 40, 2 ** 40])'
    fails 1 'at most 16 axes' tmath -n 'ones(tile([1], 16))[None]'
    fails 1 'does not take c128' tmath -n '1j < 1'
    fails 1 'not text' tmath -n '"a" * 2'
    fails 1 'None is not a tensor' tmath -n 'None + 1'
    py "tu.save('two.npys', {'a': 1, 'b': 2})"
    fails 1 'no main field.*-f' tmath 'x + 1' two.npys
}

@test "tmath: the fields of -f cannot share one result" {
    py <<'END'
record = {"a": [1, 2], "b": [30, 40]}
tu.fails(2, "overwrite 'm'", "tmath -f a,b 'm = sum(x)'", record)
for call, changes in [
    ("-f a 'm = sum(x)'", {"m": 3}),
    ("-f a,b 'm = min(x); x - m'", {"a": [0, 1], "b": [0, 10], "m": 30}),
    ("-f a,b 'm = min(x); assert(m > 0)'", {"m": 30}),
    ("-f a,b 'm = a + b'", {"m": [31, 42]}),
]:
    tu.assert_records(tu.run(f"tmath {call}", record), [{**record, **changes}])
END
}

@test "tmath: tuples are joined, repeated and compared as in Python" {
    py <<'END'
from tmath.reference import agree, compute
fields = {"a": np.arange(6.0).reshape(2, 3), "s": np.eye(3), "n": np.array(2)}
agree("""zeros(a.shape + (1,)); ones(a.shape[:-1] + (4,)); tile([1, 2], (2,) * 2); (1,) + shape(a)
; a.ndim * (1, 2) + (3,) * -1; (1, 2, 3)[1:] + (4,); pad(a, ((1, 0),) * 1 + ((0, 2),)); () + (1,)
; concatenate((a,) * 2 + (s,)); a[(1,) * 2]; a[(None,) * 2 + (..., 0)]; a[(1, 0),]; a[(1,) * 2,]
; s.shape == (3,); s.shape != (3,); s.shape == (3, 3); a.shape != (2, 3); (2, 4) != a.shape
; s.shape == s[0].shape; n.shape == (); ("a", "b") == ("a", "c"); a[()]
; a + (1, 2, 3); (1, 2, 3) * a; a == (0, 1, 5); add((1, 2), (3, 4)); multiply((1, 2), 2)""", fields)
arrays = {"a.shape * 2": [4, 6], "a.shape + s.shape": [5, 6], "[1] + [2]": [3], "(1, 2) * n": [2, 4]}
for got, want in zip(compute(arrays, fields), arrays.values()):
    tu.assert_same(got, want)
tu.fails(1, "at most 65536 items", "tmath -n '(1, 2) * 2 ** 62'")
END
}

@test "tmath: positions, lengths and axes do not make numbers in the text widen a tensor" {
    py <<'END'
from tmath.reference import compute
texts = """x * tile([.5], n); x * roll([.1, .2], n); x * segment_sum([.1, .2], arange(2), 2)
; pad([1., 2], 1, constant_values=x[0]); x[0] * pad([.1], n); x + zeros_like([1., 2.])
; x * ones_like(where(x > 0, 1., 0.)); x * sum([[.1]], n - 1); x * reshape([.1, .2], n)
; x * scatter_nd([[n - 1]], [.1], [n]); x * stitch([arange(2)], [[.1, .2]]); [.1, .2] @ x""".split(";")
for dtype in "f4", "f8":
    for text, got in zip(texts, compute(texts, {"x": np.ones(2, dtype), "n": 2})):
        assert got.dtype == dtype, (text, got.dtype)
tu.assert_same(tu.one("tmath -p n=2 'x * tile([.1], n)'", np.ones(2)), [0.1, 0.1])
tu.assert_same(tu.one("tmath 'pad([.1], [1, 0], constant_values=x)'", 0.3), [0.3, 0.1])
END
}

@test "tmath: casts and tests see 16-bit floats as they would be stored" {
    py <<'END'
from tmath.reference import compute
x = np.float16([300, 1])
wanted = {
    "isfinite(x * x)": [False, True],
    "isinf(x * x)": [True, False],
    "isinf(cast(x, 'bf16') * 3.4e38)": [True, True],
    "cast(x * x, 'f16') / 1000": np.float16([np.inf, 0.001]),
    "cast(cast(x / 7, 'f16'), 'f32')": np.float32(x / np.float16(7)),
}
for (text, want), got in zip(wanted.items(), compute(wanted, {"x": x})):
    tu.assert_same(got, want, text)
END
}

@test "tmath: narrow integers are compared with the number as it is written" {
    py <<'END'
from tmath.reference import agree
for dtype in "u1", "i2", "?":
    agree("""x > .99999999; x == 1.00000001; 1e-60 > x; x > 127.5; x <= [.1, .99999999, 200]
    ; x < tile([1.00000001], [99, 3]); x == 1.00000001 + 0j""", {"x": np.array([0, 1, 200], dtype)})
END
}

@test "tmath: text has Python's escapes" {
    py <<'END'
for text in r'"a\tb\n"', r"""'\'\"\\t'""", r'"\a\b\f\r\v."':
    assert tu.one(["tmath", "-n", f"t = {text}"])["t"] == eval(text).encode(), text
assert tu.one(["tmath", "-n", r'`a\t` = "\d"'])[r"a\t"] == rb"\d"
tu.fails(2, "character itself", ["tmath", "-n", r'"\x41"'])
tu.fails(2, "closing", ["tmath", "-n", '"a\\'])
END
}

@test "tmath: norm and arctan2 have gradients at and near 0" {
    py <<'END'
for order, want in (0.5, [0, 1]), (0.3, [0, 1]), (-1, [0, 0]), (-2, [0, 0]), (-3, [0, 0]):
    got = tu.one(["tgrad", f"tmath norm(x,{order})"], {"x": [0.0, 4]})
    tu.assert_close(got["x"], np.float64(want), 1e-14, order)
for dtype, sizes in ("f4", [1e-25, 1, 1e25]), ("f8", [1e-200, 1, 1e200]):
    a = np.array([0, *sizes], dtype)
    got = tu.one(["tgrad", "--wrt", "a,b", "tmath sum(arctan2(a,b))"], {"a": a, "b": 2 * a})
    for name, slope in ("a", 0.4), ("b", -0.2):
        np.testing.assert_allclose(got[name], [0, *(slope / np.array(sizes))], 1e-6)
END
}

@test "tmath: -f takes thousands of fields, as tbox and --stack do" {
    check many_fields.each_by_itself
}

@test "tmath: a total over the fields of -f is refused, as each run starts afresh" {
    tmath -n 'a = [1., 3]; b = [2., 6]; s = 0; m = 0' -o in.npz
    fails 2 "would overwrite 's'" tmath -f a,b 's += sum(x)' in.npz
    fails 2 "would overwrite 's'" tmath -f a,b 's += sum(x); x * 2' in.npz
    fails 2 "would overwrite 's'" tmath -f a,b 't = sum(x); s += t; x * 2' in.npz
    for program in 's += 2; x * s' 'x *= s + 2; s += 1'; do
        [[ $(tmath -f a,b "$program" in.npz | tfield --get b --format csv | xargs) == '4.0 12.0' ]]
    done
    [[ $(tmath -f a,b 'm = mean(x); x - m' in.npz | tfield --get b --format csv | xargs) == '-2.0 2.0' ]]
}

@test "tmath: text is joined, chosen, and made of numbers" {
    py <<'END'
a, b = np.array([["é"], [""], ["long one"]]), np.array(["", "/x"])
record = dict(a=a, b=b, key="k", classes=["cat", "zebra"], label=0, n=[-7, 1234], f=np.float32([0.1, 2]))
for text, want in {
    "a + b": np.char.add(a, b),
    '"val/" + key + ""': "val/k",
    'classes[label] + "/" + key': "cat/k",
    'key += "!"; key': "k!",
    'classes[:0] + key': np.zeros(0, "U1"),
    '["p", "qq"] + key': ["pk", "qqk"],
    'where(n > 0, a, "other") + key': np.char.add(np.where([0, 1], a, "other"), "k"),
    'key + str(n, 3) + "_" + str(f) + str(key)': ["k-07_0.1k", "k1234_2k"],
}.items():
    *before, last = text.split("; ")
    got = tu.one(["tmath", "; ".join([*before, f"r = {last}"])], record)["r"]
    assert got.shape == np.shape(want) and got.tolist() == tu.as_array(want).tolist(), (text, got)
for text in "key + label", "1 + key", "where(n, key, 0)":
    tu.fails(1, r"does not mix with i64; str", ["tmath", f"r = {text}"], record)
tu.fails(1, "broadcast", ["tmath", "r = a[:, 0] + b"], record)
tu.fails(1, "width", ["tmath", "r = str(n, -1)"], record)
END
}
