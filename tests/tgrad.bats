#!/usr/bin/env bats
# What tgrad itself does. The gradients of the tools are in gradients.bats.

load helpers

save_inputs() {
    py <<'PY'
np.save("x.npy", np.float32([1, 2, 3]))
np.savez("p.npz", w=np.float16([2, 0, -1]), b=0.5, n=2, **{"opt/m": 1.0})
np.savez("r.npz", x=np.float32([1, 2, 3]), y=[4.0, 5, 6], key=b"k")
PY
}

@test "tgrad: a field for each variable, in its type, and then the loss" {
    save_inputs
    py <<'PY'
x = np.load("x.npy")
model = """'tmath "sum(x * w) * n"' -p p.npz"""
got = tu.one(f"tgrad {model}", x)
assert list(got) == ["w", "b", "loss"]
tu.assert_same(got["w"], np.float16(2 * x))
tu.assert_same(got["b"], 0.0)
assert got["loss"] == -2
assert list(tu.one(f"tgrad --wrt b,x {model}", x)) == ["b", "x", "loss"]
assert list(tu.one(f"tgrad --wrt '[bw]' {model}", x)) == ["w", "b", "loss"]
tu.assert_same(tu.one(f"tgrad --wrt x {model}", x), np.float32([4, 0, -2]))
assert list(tu.one(f"tgrad -f x {model}", {"x": x})) == ["x", "loss"]
tu.assert_same(tu.one("tgrad 'tmath sum(x*x)'", x), 2 * x)
for last in "h = x * x; sum(h)", "h = x * x; loss = sum(h)":
    tu.assert_same(tu.one(["tgrad", f"tmath '{last}'"], x), 2 * x)
assert tu.run("tgrad 'tmath sum(x)'") == []
tu.assert_same(tu.one("tgrad 'tmath sum(x)'", x[:0]), x[:0])
PY
    tgrad --wrt w -p p.npz "tmath 'sum(x * w)' x.npy" -o g.npy
    py 'tu.assert_same(np.load("g.npy"), np.float16([1, 2, 3]))'
}

@test "tgrad: --dy broadcasts, and may be a field" {
    save_inputs
    py <<'PY'
record = dict(np.load("r.npz"))
got = tu.one("tgrad --dy @y 'tmath x*x'", record)
assert list(got) == ["x"]
tu.assert_same(got["x"], np.float32([8, 20, 36]))
tu.assert_same(tu.one("tgrad --dy 3 'tmath x*x'", record["x"]), 6 * record["x"])
PY
    fails 2 'shape \(3,\) and is no scalar.*--dy' tgrad 'tmath x*x' x.npy
    fails 1 '--dy' tgrad --dy 1,2 'tmath x*x' x.npy
    fails 2 'no single result' tgrad "tmath 'a = x; b = sum(x)'" x.npy
    fails 1 'wrt v is neither' tgrad --wrt v 'tmath x*x' x.npy
}

@test "tgrad: integers are taken as floats, unless that changes the result" {
    py <<'PY'
tu.assert_same(tu.one("tgrad 'tmath sum(x*x)'", np.uint8([1, 200])), np.float32([2, 400]))
np.save("u.npy", np.uint8([1, 200]))
PY
    fails 1 'x holds integers' tgrad --dy 1 'tcast f32 --rescale' u.npy
    fails 2 'is i64, which has no gradient' tgrad 'tmath argmax(x)' u.npy
}

@test "tgrad: a stage without a gradient is refused only between a variable and the result" {
    save_inputs
    fails 2 'tcast to an integer has no gradient' tgrad 'tcast u8 | tmath sum(x)' x.npy
    fails 2 'to an integer has no gradient' tgrad 'tcast u8 | tmath "sum(x * 2) / 3"' x.npy
    fails 2 'tbatch has no gradient' tgrad 'tbatch --size 1 | tmath sum(x)' x.npy
    fails 2 'tbatch has no gradient' tgrad -p p.npz 'tmath x*w | tbatch --size 1 | tmath sum(x)' x.npy
    fails 2 'tbatch has no gradient' tgrad 'tmath sum(x) | tbatch --size 1' x.npy
    inner="tgrad --wrt y --dy 1 'tmath y*y'"
    fails 2 'tgrad has no gradient' tgrad --wrt y "$inner | tmath sum(y)" r.npz
    fails 2 'tdist sample has no gradient' \
        tgrad -p s=1. 'tdist normal sample --scale @s | tmath sum(x)' x.npy
    py <<'PY'
image = np.float32([[1, 2], [3, 4]])
np.savez("picture.npz", image=image, v=1.0)
model = "tmath 'a = v * 2' | taugment --hflip | tmath 'x = sum(a * image[:, 0])'"
assert tu.one(["tgrad", "--wrt", "v", model, "picture.npz"])["v"] == 12
tu.fails(2, "taugment has no gradient", ["tgrad", "--wrt", "image", model, "picture.npz"])
PY
}

@test "tgrad: a stage without a gradient blocks just what it makes of the variables" {
    py <<'PY'
def gradient(model, wrt, record):
    return ["tgrad", "--wrt", wrt, "-p", "w=3.", model], record

boxes = np.float32([[0, 0, 2, 2], [0, 0, 9, 9]])
record = {"x": [1.0, 2], "iou": [[0.9, 0.1]], "boxes": boxes, "box_gain": [4.0, 5], "y": 2.0}
match = "tbox match --matched .5 | tmath 'x = sum(x * (matches + 2))'"
assert tu.one(*gradient(match, "x", record))["x"].tolist() == [2, 1]
tu.fails(2, "tbox has no gradient", *gradient(match, "iou", record))
clip = "tbox clip --size 4,4 | tmath 'x = sum(boxes) * sum(x)'"
assert tu.one(*gradient(clip, "x", record))["x"].tolist() == [12, 12]
tu.fails(2, "tbox has no gradient", *gradient(clip, "boxes", record))
largest = "tbox filter --min-size 3 | tmath 'x = sum(box_gain)'"
tu.fails(2, "tbox has no gradient", *gradient(largest, "box_gain", record))
window = "tmath 's = [w, w]' | tbox clip --size @s | tmath 'x = sum(boxes)'"
tu.fails(2, "tbox has no gradient", *gradient(window, "w", record))
nested = "tgrad --wrt y 'tmath x=y*y{}' | tmath x=y*w"
assert tu.one(*gradient(nested.format(""), "w", record))["w"] == 4
tu.fails(2, "tgrad has no gradient", *gradient(nested.format("*w"), "w", record))
PY
}

@test "tgrad: stages that keep state run ahead, and tpipe nests either way" {
    py <<'PY'
rows = [np.float32([i, 1]) for i in range(5)]
model = """tmath x*2 | tbatch --size 2 | tpipe 'tmath x*w | tmath "sum(x)"'"""
got = tu.run(["tgrad", "-p", "w=[1.,1.]", model], *rows)
np.testing.assert_array_equal([g["w"] for g in got], [[2, 4], [10, 4], [8, 2]])
got = tu.one(["tpipe", "-p", "w=3.", "tgrad 'tmath sum(x*w*w)'"], rows[2])
assert got["w"] == 18
assert tu.one(["tgrad", "-p", "w=3.", "tmath -n w*w"])["w"] == 6
PY
    fails 2 'would hide the outer parameter w' tgrad -p w=1. 'tmath -p k=@w sum(x*k)'
    fails 2 'outside the pipeline' tgrad 'tmath sum(x) -o y.npy'
}

@test "tgrad: the fields that a source makes may be variables" {
    py <<'PY'
np.save("a.npy", [1.0, 2])
np.save("b.npy", [3.0])
got = tu.run(["tgrad", "--wrt", "x", "tread a.npy b.npy | tmath sum(x*x)"])
tu.assert_records(got, [{"x": [2.0, 4], "loss": 5.0}, {"x": [6.0], "loss": 9.0}])
PY
}

@test "tgrad: tfield --add passes gradients on, wherever it stands" {
    py <<'PY'
x, y = np.random.default_rng(0).normal(size=(2, 40, 3))
tu.save("x.npys", *x)
tu.save("y.npys", *y)
tail = "tfield --add y=y.npys | tloss mse --reduce sum --target @y"
tu.assert_close(np.array(tu.run(["tgrad", "-q", "--check", "-j3", tail], *x)), 2 * (x - y), 1e-14)
got = tu.run(["tgrad", "-p", "w=2.", f"tmath x*w | {tail}"], *x)
tu.assert_close(np.array([g["w"] for g in got]), (2 * (2 * x - y) * x).sum(1), 1e-14)

x[7] = np.nan
w = 2.0
for a, b in zip(np.delete(x, 7, 0), np.delete(y, 7, 0)):
    w -= .01 * (2 * (w * a - b) * a).sum()
done = tu.call(["toptim", "sgd", "--lr", .01, "-p", "w=2.", "--skip-bad",
                "--minimize", f"tmath x*w | {tail}"], *x)
assert done.returncode == 3
tu.assert_close(tu.decode(done.stdout)[0]["w"], w, 1e-13)
PY
    tbatch --head 2 x.npys -o short.npys
    local model='tmath x*w | tfield --add y=y.npys | tloss mse --target @y'
    fails 1 'counts must agree' tgrad -p w=2. "$model" short.npys -o out.npys
    fails 1 'counts must agree' toptim sgd -p w=2. --minimize "$model" short.npys -o out.npz
    fails 2 'tbatch has no gradient' tgrad -p w=2. "$model | tbatch --size 1 | tmath 'sum(x)'" x.npys
}

@test "tgrad: a tensor that is used twice gets both gradients, whatever -j is" {
    py <<'PY'
rows = list(np.random.default_rng(0).normal(size=(100, 7)))
model = "tmath 'skip = x; x = sin(x)' | tmath 'sum(x * skip)'"
alone, shared = (tu.run(["tgrad", "-j", j, model], *rows) for j in (1, 3))
assert tu.encode(alone) == tu.encode(shared)
tu.assert_close(np.array(alone), np.sin(rows) + rows * np.cos(rows), 1e-14)
PY
}

@test "tgrad: --check reports agreement and leaves the output alone" {
    py 'np.save("x.npy", np.linspace(-1, 1, 1001, dtype="f4")); np.save("z.npy", [1 + 2j, -3j])'
    tgrad "tmath 'sum(tanh(x))'" x.npy >plain
    tgrad --check "tmath 'sum(tanh(x))'" x.npy 2>report | cmp - plain
    grep 'x agrees with finite differences at 128 of 1001 numbers' report
    tgrad --check "tmath 'sum(abs(x * x))'" z.npy 2>&1 >/dev/null | grep 'at 4 of 4'
    tgrad --check "tmath 'sum(relu(x + 1))'" x.npy 2>&1 >/dev/null | grep '1 at a corner'
    tgrad --check "tcast f32 | tmath 'sum(x * x)'" x.npy 2>&1 >/dev/null | grep 'own f32'
    tgrad -q --check "tmath 'sum(tanh(x))'" x.npy 2>report | cmp - plain
    [[ ! -s report ]]
}

@test "tgrad: --check fails for a gradient that is slightly wrong" {
    py 'np.save("x.npy", np.float32([[1, 2], [3, 4]])); np.save("z.npy", [1 + 2j])'
    fails 1 'gradient of x\[1, 0\] is 6, but finite differences give 6.000' \
        tgrad --check "tmath 'sum(x * x) + stop_gradient(x[1, 0]) / 5000'" x.npy
    fails 1 'imaginary part' \
        tgrad --check "tmath 'sum(real(x) + stop_gradient(imag(x)))'" z.npy
    fails 2 'too coarse' tgrad --check 'tcast f16 | tmath sum(x)' x.npy
}

@test "tgrad: a hidden parameter is an error, and -f adds to --wrt" {
    py <<'PY'
record = {"x": 2.0, "y": 3.0}
params = "-p w=1. -p y=5."
tu.fails(1, "field y hides the parameter", f"tgrad {params} 'tmath x*w+y'", record)
for command, want in [
    (f"tgrad {params} 'tfield --rename y=t | tmath x*w+y*t'", {"w": 2.0, "y": 3.0, "loss": 17.0}),
    (f"tgrad {params} --wrt w -f y 'tmath x*w+y'", {"w": 2.0, "y": 1.0, "loss": 5.0}),
    (f"tpipe -f y \"tgrad {params} --wrt w 'tmath x*w+y'\"", {"w": 2.0, "loss": 5.0}),
    ("toptim sgd --lr 1 -p a=0. -p b=0. -p c=0. --wrt a -f b --minimize 'tmath a*x+b*y+c'",
     {"a": -2.0, "b": -3.0, "c": 0.0}),
]:
    tu.assert_records(tu.run(command, record), [want])
PY
}
