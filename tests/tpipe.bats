#!/usr/bin/env bats
# tpipe, and the pipeline text that tgrad and toptim share with it.

load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    py 'tu.save("s.npys", *({"key": f"k{i}", "x": np.arange(50) * .37 * i} for i in range(20)))'
    export STREAM=$PWD/s.npys
}

# holds FILE COUNT TYPE: so many records with an x of that type, lest two empty streams be compared.
holds() {
    py "assert [r['x'].dtype for r in tu.load('$1')] == ['$3'] * $2"
}

@test "tpipe: the same bytes as the shell, random stages too" {
    tcast f16 --round stochastic --seed 3 "$STREAM" | tcast i16 --round stochastic --seed 3 >wanted
    holds wanted 20 i2
    tpipe --seed 3 'tcast f16 --round stochastic | tcast i16 --round stochastic' "$STREAM" | cmp - wanted
    TU_SEED=3 tpipe "tcast f16 --round stochastic - | tpipe 'tcast i16 --round stochastic'" \
        <"$STREAM" | cmp - wanted
    tpipe --seed 4 'tcast f16 --round stochastic --seed 3 | tcast i16 --round stochastic --seed 3' \
        "$STREAM" | cmp - wanted
}

@test "tpipe: --salt serves the stages that have none" {
    local first='tcast f16 --round stochastic' second='tcast i16 --round stochastic --salt own'
    export TU_SEED=3
    $first --salt outer "$STREAM" | $second >wanted
    holds wanted 20 i2
    tpipe --salt outer "$first | $second" "$STREAM" | cmp - wanted
}

@test "tpipe: without a seed, equal stages draw differently" {
    py <<'END'
stage = "tcast u8 --round stochastic --mean -.5"
assert set(tu.one(["tpipe", f"{stage} | {stage}"], np.zeros(200)).tolist()) == {0, 1, 2}
END
}

@test "tpipe: quotes, escapes, line breaks and comments, but no expansion" {
    cp "$STREAM" "a 'b' \$c|#*"
    tcast f32 --mean 1 "$STREAM" | tcast f16 >wanted
    holds wanted 20 f2
    tpipe "$(
        cat <<'END'
# A comment | with 'anything'
tcast f'3'"2" --mean \
    1 "a 'b' \$c|#*" |  # another
tcast f16
END
    )" | cmp - wanted
    tpipe "tcast f32 --mean=1 a\\ \\'b\\'\\ \$c\\|#*|tcast f16" | cmp - wanted
}

@test "tpipe: parameters, files and -o, outside or inside" {
    tcast f32 --mean 1 "$STREAM" | tcast f16 --mean 2 >wanted
    holds wanted 20 f2
    tpipe -p m=1 'tcast f32 --mean @m | tcast f16 -p m=2 --mean @m' "$STREAM" -o outside.npys
    tpipe "tcast f32 --mean 1 '$STREAM' | tcast f16 --mean 2 -o inside.npys" >nothing
    cmp outside.npys wanted
    cmp inside.npys wanted
    [[ ! -s nothing ]]
}

@test "tpipe: -f serves the stages that have none" {
    py <<'END'
got = tu.one(["tpipe", "-f", "y", "tcast f32 | tcast u8 -f z"], {"x": 1, "y": 2, "z": 3})
assert [value.dtype for value in got.values()] == ["i8", "f4", "u1"]
END
}

@test "tpipe: a result is not remembered past its stage, nor a file's name" {
    py 'tu.save("r.npy", {"x": 1, "y": 2})'
    py 'tu.save("x.npy", 1)'
    for last in tbatch tfield; do
        tpipe "tcast f32 -f y | $last" r.npy --format npy | cmp - x.npy
    done
    tinfo r.npy >named
    tinfo <r.npy >nameless
    grep -q r.npy named
    run -1 grep r.npy nameless
    tpipe 'tinfo r.npy' | cmp - named
    tpipe 'tfield r.npy | tinfo' | cmp - nameless
}

@test "tpipe: a failure names its stage, and --skip-bad serves every stage" {
    fails 1 'tpipe: tcast: .*k15: .*does not fit in u8' tpipe 'tcast f32 | tcast u8' "$STREAM" -o no.npys
    [[ ! -e no.npys ]]
    run -3 tpipe --skip-bad 'tcast f32 | tcast u8' "$STREAM" -o some.npys
    py 'assert len(tu.load("some.npys")) == 15'
}

@test "tpipe: wrong pipelines" {
    fails 2 "stage 1 .* empty" tpipe ''
    fails 2 "stage 2 .* empty" tpipe 'tcast u8 |'
    fails 2 "stage 2 .* empty" tpipe 'tcast u8 || tcast u8'
    fails 2 "never closed" tpipe 'tcast "u8'
    fails 2 "'cat' is not a tool" tpipe 'cat | tcast u8'
    fails 2 "no shell" tpipe 'tcast u8 >out'
    fails 2 "tcast: unknown option" tpipe 'tcast u8 --no-such'
    fails 2 "cannot follow" tpipe 'tcast u8 -o a.npy | tcast u8'
    fails 2 "not both" tpipe 'tcast u8 -o a.npy' -o b.npy
    fails 2 "has its input already" tpipe 'tcast u8 | tcast u8 x.npy'
    [[ -z $(ls) ]]
}

@test "tpipe: a record that turns large between two maps keeps its place, and the others their draws" {
    py 'tu.save("x.npys", *[np.ones((n, 1024), "u1") for n in (2, 3, 1, 1100, 2, 1024, 1, 3) * 2])'
    local maps='tcast f64 | tmath "x[:, :2] * 1" | taugment --noise 1 --seed 1'
    bash -o pipefail -c "<x.npys $maps" >want.npys
    py 'assert [x.shape for x in tu.load("want.npys")] == [(len(x), 2) for x in tu.load("x.npys")]'
    for threads in 1 2 5; do
        tpipe "$maps" x.npys -j "$threads" | cmp - want.npys
    done
}

@test "tpipe: threads do not change what a failure among the last records leaves" {
    py <<'PY'
tu.save("x.npys", *np.arange(7))
five, three = (f"tmath 'assert(x != {n}); x' | tbatch --head 99" for n in (5, 3))
for stages, status in [
    (f"{five} | tmath x+1", 1),
    (f"{five} | tmath x+1 | tbatch --head 5", 0),
    (f"tbatch --last 7 | {five} | tmath x+1", 1),
    (f"tbatch --last 7 | {five} | tmath x+1 | tbatch --head 5", 0),
    (f"{five} | {three} | tmath x+1", 1),
    (f"{five} | {three} | tmath x+1 | tbatch --head 3 | tbatch --size 9", 0),
]:
    runs = [tu.call(["tpipe", stages, "x.npys", "-j", j]) for j in (1, 2, 3, 4, 8)]
    assert len({(run.returncode, run.stdout, run.stderr) for run in runs}) == 1, stages
    assert runs[0].returncode == status and len(runs[0].stdout) > 100, stages
PY
}

@test "tpipe: the last stage's own -f chooses what is written" {
    tmath -n 'a = [1, 2]; b = [30, 40]' -o ab.npz
    [[ $(tpipe -f a 'tcast f32 | tbatch -f b' ab.npz --format csv) == $'30\n40' ]]
    [[ $(tpipe -f b "tfield | tpipe tbatch" ab.npz --format csv) == $'30\n40' ]]
}

@test "tpipe: a record without a key is still named after its file" {
    cp "$DATA/photos/camera.png" a.png
    tpipe 'tcast u8 | twrite tar out.tar' a.png
    [[ $(tread out.tar | tfield --keep key --format jsonl) == *'"a"'* ]]
    tpipe 'tcast u8 | tcast f32' a.png -o '{key}.npy'
    tcmp a.npy a.png
}
