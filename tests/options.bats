#!/usr/bin/env bats
# What all tools share, tried through tcast: syntax, operands, seeds, and where output goes.

load helpers

# Stochastic rounding of many halves shows a stage's draws.
draws() {
    tcast u8 --round stochastic "$@"
}

@test "options: forms, order and --" {
    py 'np.save("x.npy", [1.5, -2]); np.save("-x.npy", [1.5, -2])'
    tcast f32 --mean -1 -j 2 -q x.npy >wanted
    tcast f32 x.npy --mean=-1 -qj2 | cmp - wanted
    tcast --mean 5 --mean -1 f32 -- -x.npy | cmp - wanted
    tcast f32 --mean -1 - <x.npy | cmp - wanted
    tcast f32 --mean @m --params m=-1 --fields x --threads 2 --quiet x.npy --output - | cmp - wanted
    py 'tu.assert_same(np.load("wanted"), np.float32([2.5, -1]))'
    fails 2 "unknown option '-x.npy'" tcast f32 -x.npy
    fails 2 "takes no value" tcast f32 --exact=1
    fails 2 "needs a value" tcast f32 --mean
}

@test "operands: literals, files, fields and parameters" {
    py 'tu.save("r.npy", {"x": [10., 20], "m": [1, 2]}); np.save("x.npy", [10., 20])
np.save("m.npy", [1, 2]); tu.save("p.npy", {"m": [1, 2], "n": [5, 5]}); np.save("y.npy", [9., 18])'
    tcast f64 --mean 1,2 x.npy | cmp - y.npy
    tcast f64 --mean '[ [1, 2e0,], ]' x.npy | cmp - y.npy
    tcast f64 --mean m.npy x.npy | cmp - y.npy
    tcast f64 --mean <(gzip <m.npy) x.npy x.npy | cmp - <(cat y.npy y.npy)
    tcast f64 --mean @m r.npy --format npy | cmp - y.npy
    tcast f64 --mean @m -p m=7 r.npy --format npy | cmp - y.npy
    tcast f64 --mean @m -p p.npy x.npy | cmp - y.npy
    tcast f64 --mean @m -p m.npy x.npy | cmp - y.npy
    tcast f64 --mean @n -p p.npy -p n=@m x.npy | cmp - y.npy
}

@test "operands: refusals" {
    py 'np.save("x.npy", [1., 2]); tu.save("two.npys", [1], [2]); tu.save("p.npy", dict(a=1, b=2))'
    fails 2 "differ in length" tcast f64 --mean '[[1],[1,2]]' x.npy
    fails 2 "differ in length or depth" tcast f64 --mean '[1,[2]]' x.npy
    fails 2 "missing" tcast f64 --mean '[1,2' x.npy
    fails 2 "'a' is not a number" tcast f64 --mean '[1,a]' x.npy
    fails 2 "at most 16 axes" tcast f64 --mean '[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]' x.npy
    fails 1 "mean: absent.npy: No such file" tcast f64 --mean absent.npy x.npy
    fails 1 "several" tcast f64 --mean two.npys x.npy
    fails 1 "no main field" tcast f64 --mean p.npy x.npy
    fails 1 "@m is neither" tcast f64 --mean @m x.npy
    fails 2 "standard input.*only once" tcast f64 --mean - <x.npy
    fails 2 "standard input.*only once" tpipe 'tfield --add y=-' <x.npy
}

@test "seeds: --seed, TU_SEED, --salt and the stage's own options" {
    py 'np.save("x.npy", np.full(200, .5))'
    draws x.npy --seed 1 >first.npy
    TU_SEED=1 draws x.npy | cmp - first.npy
    TU_SEED=2 draws --seed 1 -j3 -q --skip-bad -f x -p a=1 <x.npy | cmp - first.npy
    draws x.npy --seed 2 >seed.npy
    draws x.npy --seed 1 --salt a >salt.npy
    draws x.npy --seed 1 --saturate >option.npy
    draws x.npy >fresh.npy
    draws x.npy >again.npy
    py 'names = "first seed salt option fresh again".split()
assert len({np.load(f"{name}.npy").tobytes() for name in names}) == len(names)'
}

@test "seeds: draws follow the key, else the position, and the epoch" {
    py <<'END'
x = np.full(200, .5)
def draws(*records):
    return [r["x"].tobytes() for r in tu.run("tcast u8 --round stochastic --seed 1", *records)]
a, b, later = {"key": "a", "x": x}, {"key": "b", "x": x}, {"key": "a", "x": x, "epoch": 1}
assert draws(a, b, later) == draws(later, b, a)[::-1] and len(set(draws(a, b, later))) == 3
assert draws(a) == draws({"key": np.array("a", "S9"), "x": x, "epoch": np.uint8(0)})
assert len(set(draws({"x": x}, {"x": x}))) == 2 and draws(a, {"x": x})[1] == draws(b, {"x": x})[1]
END
}

@test "output: {key} and {n} make a file for each record" {
    py 'tu.save("s.npys", {"key": "a/b c", "x": [1]}, {"key": "é", "x": [2]}); np.save("in.1.npy", [3])'
    tcast u8 s.npys in.1.npy -o 'out/{key}.npy'
    tcast u8 s.npys in.1.npy -o 'by/{n}/{n}.npys.gz'
    py 'assert [np.load(f"out/{k}.npy")[0] for k in ("a/b c", "é", "in.1")] == [1, 2, 3]'
    [[ $(echo by/*/*) == "by/0/0.npys.gz by/1/1.npys.gz by/2/2.npys.gz" ]]
    tcast u8 s.npys -o 'padded/{n:03}-{n:02d}{{n:x}}.npy'
    [[ $(echo padded/*) == "padded/000-00{n:x}.npy padded/001-01{n:x}.npy" ]]
    fails 1 "use \{n\}" tcast u8 -o 'out/{key}.npy' <in.1.npy
    fails 2 "--stack" tcast u8 s.npys --stack -o 'out/{n}.npy'
}

@test "output: a key never leads outside the folder, nor onto another record" {
    mkdir in
    py 'keys = ["../up", "/root", "a/../../up", "", "a//b", "./k", "k", "k"]
tu.save("in/s.npys", *({"key": key, "x": [i]} for i, key in enumerate(keys)))'
    fails 1 "cannot name a file" tcast u8 in/s.npys -o 'in/out/{key}.npy'
    run -3 tcast u8 in/s.npys --skip-bad -o 'in/out/{key}.npy'
    [[ ${#lines[@]} == 7 && ${lines[6]} == *"an earlier record went to in/out/k.npy"* ]]
    [[ $(find . -name '*.npy') == ./in/out/k.npy ]]
    py 'tu.assert_same(np.load("in/out/k.npy"), np.uint8([6]))'
}

@test "output: a file for each record may replace its own input, but not a later one" {
    py 'for n in 0, 1, 2, 10: np.save(f"{n}.npy", [n])'
    tcast u8 0.npy 1.npy 10.npy 2.npy -o '{key}.npy'
    for threads in 1 4; do
        fails 2 "10.npy: writing 2.npy would destroy" tcast f32 -j$threads {0,1,10,2}.npy -o '{n}.npy'
    done
    py 'tu.assert_same(np.load("2.npy"), np.uint8([2]))'
}

@test "output: .npy holds one record's result" {
    py 'tu.save("r.npy", {"x": [1.5], "y": [2.5]}); np.save("x.npy", [1])'
    tcast u8 -f y r.npy -o y.NPY
    py 'tu.assert_same(np.load("y.NPY"), np.uint8([2]))'
    fails 1 "2 results" tcast u8 -f x,y r.npy -o out.npy
    fails 2 "second; use --stack" tcast u8 x.npy x.npy -o out.npy
    fails 1 "no record" tcast u8 /dev/null -o out.npy
    fails 2 "names no format" tcast u8 x.npy -o out.data
    [[ $(echo out*) == 'out*' ]]
    tcast u8 /dev/null -o empty.npys
    [[ -f empty.npys && ! -s empty.npys ]]
}

@test "output: --stack" {
    py 'tu.save("s.npys", *({"key": "k" * i, "x": np.full((2, 3), i), "y": i / 2} for i in range(12)))
np.save("odd.npy", np.zeros((2, 4)))'
    tcast u8 s.npys --stack -o x.npy
    tcast u8 s.npys --stack --format npy | cat >piped.npy
    tcast u8 s.npys --stack -o all.npys
    py <<'END'
x = np.arange(12, dtype="u1").repeat(6).reshape(12, 2, 3)
(record,) = tu.load("all.npys")
for got in np.load("x.npy"), np.load("piped.npy"), record["x"]:
    tu.assert_same(got, x)
assert record["key"].tolist() == [b"k" * i for i in range(12)] and record["y"][3] == 1.5
END
    fails 1 'odd.npy: cannot stack .*\(2, 4\) on .*\(2, 3\)' tcast u8 s.npys odd.npy --stack -o no.npy
    fails 1 "same fields" tcast u8 s.npys odd.npy --stack -o no.npys
    fails 1 "no record" tcast u8 /dev/null --stack -o no.npys
    fails 3 "skipped" tcast u8 s.npys odd.npy --stack --skip-bad -o skipped.npy
    cmp skipped.npy x.npy
    [[ $(echo no.*) == 'no.*' ]]
}

@test "output: a FIFO and /dev/stdout are written, not replaced" {
    py 'np.save("x.npy", np.uint8([1, 2]))'
    mkfifo fifo
    tcast u8 x.npy -o fifo &
    timeout "$PATIENCE" cmp fifo x.npy
    wait $!
    [[ -p fifo ]]
    tcast u8 x.npy -o /dev/stdout | cmp - x.npy
    tcast u8 x.npy -o - | cmp - x.npy
    cp x.npy twice.npys
    tcast u8 x.npy -o /dev/stdout >>twice.npys
    cat x.npy x.npy | cmp - twice.npys
}

@test "output: a symbolic link stays one, and a replaced file keeps its mode" {
    py 'np.save("x.npy", np.uint8([1, 2]))'
    mkdir 'dossier à part'
    ln -s 'dossier à part/é.npy' link.npy
    tcast f32 x.npy -o link.npy
    chmod 604 'dossier à part/é.npy'
    tcast u8 link.npy -o link.npy
    cmp 'dossier à part/é.npy' x.npy
    [[ -L link.npy && $(stat -Lc %a link.npy) == 604 && $(ls -A 'dossier à part') == é.npy ]]
    (umask 027 && tcast u8 x.npy -o new.npy)
    [[ $(stat -c %a new.npy) == 640 ]]
    ln -s loop.npy loop.npy
    fails 1 "symbolic links" tcast u8 x.npy -o loop.npy
}

@test "output: a message never lands in a file, though standard error is closed" {
    py 'np.save("x.npy", np.uint8([1, 2]))'
    run -3 bash -c 'tcast u8 absent.npy x.npy --skip-bad -o out.npys 2>&-'
    cmp out.npys x.npy
}

@test "--skip-bad: a bad record is left out, and one that follows is not" {
    py 'tu.save("s.npys", *({"key": f"k{i}", "x": [i * 7 % 300]} for i in range(500)))'
    for threads in 1 4; do
        run -3 bash -c "tcast u8 --skip-bad -j$threads s.npys >out$threads 2>said$threads"
        run -1 bash -c "tcast u8 -j$threads s.npys >part$threads"
    done
    cmp out1 out4
    cmp said1 said4
    cmp part1 part4
    grep -q '^tcast: s.npys: k37: .*259.*skipped' said1
    py 'assert [r["x"][0] for r in tu.load("out1")] == [v for i in range(500) if (v := i * 7 % 300) < 256]
assert len(tu.load("part1")) == 37'
}
