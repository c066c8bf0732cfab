#!/usr/bin/env bats

load helpers

save_gradients() {
    py 'np.save("w.npy", np.float32([1, 2])); tu.save("g.npys", *[np.float32([1, -1])] * 3)'
}

save_regression() {
    py <<'PY'
rng = np.random.default_rng(1)
np.savez("p.npz", w=np.zeros(3, "f4"), b=np.float32(0), count=7)
xs = rng.normal(size=(60, 8, 3)).astype("f4")
tu.save("data.npys", *[{"x": x, "y": x @ np.float32([1, -2, 3]) + 1} for x in xs])
PY
}

MODEL="tmath 'x @ w + b' | tloss mse --target @y"

@test "toptim: every algorithm, dense and sparse, follows its definition on every CPU level" {
    check algorithms.definitions
}

@test "toptim: the bytes do not depend on the threads" {
    check algorithms.threads
}

@test "toptim: f16, bf16 and complex parameters" {
    check algorithms.other_types
}

@test "toptim: a checkpoint resumes bit for bit, in each format" {
    check algorithms.resuming
}

@test "toptim: a checkpoint of the first version resumes" {
    check algorithms.first_version
}

@test "toptim: a step that fails changes nothing, and those before it are saved" {
    check algorithms.failed_steps
}

@test "toptim: an interrupt saves the last step, and a kill leaves the last checkpoint" {
    check algorithms.interrupts
}

@test "toptim: a second signal does not stop the saving" {
    check algorithms.repeated_interrupts
}

@test "toptim: a failure before the first step, or an overflow, leaves the checkpoint alone" {
    save_gradients
    toptim sgd --momentum .5 -p w.npy g.npys -o c.npz
    cp c.npz before.npz
    fails 1 missing toptim sgd --momentum .5 -p w.npy --checkpoint 9 missing.npy -o c.npz
    fails 1 'w is not finite in f32 after step 5' \
        toptim sgd --momentum .5 --lr 1.5e38 -p c.npz --checkpoint 9 --skip-bad g.npys -o c.npz
    cmp c.npz before.npz
}

@test "toptim: state is written where it is needed and has room" {
    save_gradients
    toptim sgd --lr .5 -p w.npy g.npys -o plain.npy
    toptim sgd --lr '1 / 2' -p w.npy g.npys -o plain.npz
    toptim sgd --lr '6 / step' -p w.npy g.npys -o scheduled.npz
    toptim sgd --checkpoint 1 -p w.npy g.npys -o saved.npz
    toptim sgd -p opt/step=0 -p w.npy g.npys -o counted.npz
    toptim adam --no-state -p w.npy g.npys -o adam.npz
    toptim adam --no-state -p w.npy g.npys -o adam.npy
    py <<'PY'
tu.assert_same(np.load("plain.npy"), np.float32([-.5, 3.5]))
assert list(np.load("plain.npz")) == list(np.load("adam.npz")) == ["w"]
assert np.load("saved.npz")["opt/step"] == np.load("counted.npz")["opt/step"] == 3
assert list(np.load("scheduled.npz")) == ["w", "opt/step", "opt/options"]
tu.assert_same(np.load("scheduled.npz")["w"], np.float32([-10, 13]))
tu.assert_same(np.load("adam.npy"), np.load("adam.npz")["w"])
PY
    fails 2 --no-state toptim adam -p w.npy g.npys -o out.npy
    fails 2 --no-state toptim sgd --lr '1 / step' -p w.npy g.npys -o out.npy
    fails 2 '2 parameters' toptim sgd -p w.npy -p v=w.npy g.npys -o out.npy
}

@test "toptim: the default rate, and fields that are no gradients" {
    py <<'PY'
record = {"key": "k", "w": [2.0], "epoch": 3, "loss": 9.0}
tu.assert_close(tu.one("toptim sgd -p w=[1.]", record)["w"], [1 - .001 * 2], 1e-15)
PY
}

@test "toptim: -f chooses among the gradients" {
    py <<'PY'
gradients = {"a": [1.0], "a/indices": [1], "b": 1.0, "other": 1.0}
got = tu.one("toptim sgd --lr 1 -p a=[5.,5.] -p b=5. -f a", gradients)
assert got["a"].tolist() == [5, 4] and got["b"] == 5
PY
}

@test "toptim: state that is foreign, incomplete or misshapen is refused" {
    save_gradients
    toptim adam -p w.npy g.npys -o adam.npz
    toptim lars -p w.npy g.npys -o lars.npz
    fails 2 'opt/adam/m/w is no state of this call of nadam' toptim nadam -p adam.npz g.npys
    fails 2 'no state' toptim sgd -p adam.npz g.npys
    fails 2 'no state' toptim lars --momentum-first -p lars.npz g.npys
    fails 1 'shape \(2,\), but its parameter has \(1,\)' toptim adam -p adam.npz -p 'w=[1.]' g.npys
    fails 1 'opt/step is not a count' toptim adam -p adam.npz -p opt/step=-1 g.npys
    tfield --drop opt/adam/v/w adam.npz -o part.npz
    fails 1 'opt/adam/v/w is missing' toptim adam -p part.npz g.npys
    tfield --drop 'opt/*' adam.npz -o fresh.npz
    toptim nadam -p fresh.npz g.npys >/dev/null
}

@test "toptim: wrong calls and gradients are named" {
    save_gradients
    fails 2 'no parameters' toptim sgd g.npys
    fails 2 beta1 toptim sgd --beta1 .5 -p w.npy g.npys
    fails 2 'beta2 must be .* below 1' toptim adam --beta2 1 -p w.npy g.npys
    fails 2 'needs a --momentum' toptim sgd --nesterov -p w.npy g.npys
    fails 2 'clip-norm must' toptim sgd --clip-norm 0 -p w.npy g.npys
    fails 2 "'stop' is neither" toptim sgd --lr '1 / stop' -p w.npy g.npys
    fails 2 'lr is -1 at step 3' toptim sgd --lr '2 - step' -p w.npy g.npys
    fails 2 'above 0' toptim ftrl --lr 0 -p w.npy g.npys
    fails 2 'needs -o' toptim sgd --checkpoint 1 -p w.npy g.npys
    fails 2 'needs --minimize' toptim sgd --wrt w -p w.npy g.npys
    fails 1 'single parameter' toptim sgd -p w.npy -p v=w.npy g.npys
    fails 1 'parameter is i64' toptim sgd -p 'w=[1,2]' g.npys
    fails 1 "shape is \(2,\), but the parameter's is \(\)" toptim sgd -p w=1. g.npys
    py <<'PY'
np.savez("other.npz", v=[1., 2])
np.savez("outside.npz", **{"w": [1.], "w/indices": [-1]})
np.savez("short.npz", **{"w": [1.], "w/indices": [0, 1]})
np.savez("nan.npz", **{"w": [np.nan], "w/indices": [1]})
PY
    fails 1 "'v', but no such parameter" toptim sgd -p w.npy other.npz
    fails 1 'index -1 is outside' toptim sgd -p w.npy outside.npz
    fails 1 'for each of \(2,\) indices' toptim sgd -p w.npy short.npz
    fails 1 'nan at row 1' toptim sgd -p w.npy nan.npz
}

@test "toptim: --minimize fits a model, exactly as a loop over tgrad does" {
    save_regression
    toptim sgd --lr .1 -p p.npz --minimize "$MODEL" data.npys -o fitted.npz
    toptim sgd --lr .1 -p p.npz --wrt b --minimize "$MODEL" data.npys -o b.npy
    toptim adam -p p.npz --minimize "tbatch --head 3 | $MODEL" data.npys -o three.npz
    for i in 0 1 2; do
        tbatch --shard $i/60 data.npys | tpipe -p p.npz "tgrad \"$MODEL\" | toptim adam" -o p.npz
    done
    cmp p.npz three.npz
    py <<'PY'
fitted = np.load("fitted.npz")
assert list(fitted) == ["w", "b", "count"] and fitted["count"] == 7
np.testing.assert_allclose([*fitted["w"], fitted["b"]], [1, -2, 3, 1], atol=1e-3)
b = 0
for record in tu.load("data.npys"):
    b -= .2 * (b - record["y"]).mean()
np.testing.assert_allclose(np.load("b.npy"), b, rtol=1e-4)
PY
    fails 2 'no scalar' toptim adam -p p.npz --minimize "tmath 'x @ w'" data.npys
    fails 2 'takes parameters' toptim adam -p p.npz --wrt x --minimize "$MODEL" data.npys
    fails 1 'hides the parameter' toptim adam -p p.npz -p y=1. --minimize "$MODEL" data.npys
}

@test "toptim: a model's draws differ by step, and resume" {
    save_regression
    model="tmath 'x * (uniform(shape(x)) < .5)' | $MODEL"
    toptim sgd --seed 1 -p p.npz --minimize "$model" data.npys -o whole.npz
    tbatch --head 20 data.npys | toptim sgd --seed 1 -p p.npz --minimize "$model" -o p.npz
    tbatch --skip 20 data.npys | toptim sgd --seed 1 -p p.npz --minimize "$model" -o p.npz
    cmp p.npz whole.npz
    tmath -n 'key = 1' | tbatch --repeat 2 | tfield --drop epoch |
        toptim sgd --lr 0 -p w=1. --minimize "tmath 'w * uniform([])'" --log log.npys >/dev/null
    py 'a, b = tu.load("log.npys"); assert abs(a["loss"] - b["loss"]) > 0'
}

@test "toptim: the log and the progress line give the loss" {
    save_regression
    for log in log.csv log.jsonl log.npys; do
        echo stale >$log
        toptim sgd --lr '.1 / step' -p p.npz --minimize "$MODEL" --log $log data.npys -o a.npz
        toptim sgd --lr '.1 / step' -p a.npz --minimize "$MODEL" --log $log data.npys -o b.npz \
            --progress 2>progress
    done
    grep 'step 120, loss [0-9]' progress
    py <<'PY'
import json
table = np.loadtxt("log.csv", delimiter=",", skiprows=1)
steps = np.arange(1, 121)
np.testing.assert_array_equal(table[:, :2].T, [steps, .1 / steps])
np.testing.assert_allclose(table[0, 2], (tu.load("data.npys")[0]["y"] ** 2).mean(), rtol=1e-6)
for log in tu.load("log.npys"), map(json.loads, open("log.jsonl")):
    np.testing.assert_array_equal([[r["step"], r["lr"], r["loss"]] for r in log], table)
PY
    save_gradients
    toptim sgd --lr .5 -p w.npy --log log.tsv g.npys -o w.npy
    py 'tu.assert_same(np.loadtxt("log.tsv", delimiter="\t", skiprows=1), [[n, .5, np.nan] for n in (1, 2, 3)])'
    fails 2 'cannot grow' toptim sgd -p p.npz --minimize "$MODEL" --log log.npz data.npys
}

@test "toptim: an output that cannot work is refused before any input is read" {
    touch file
    fails 1 'needs a key' toptim adam -p w=0. --minimize 'tmath x*w' missing.npy -o 'o/{key}.npz'
    fails 1 'file/' toptim sgd -p w=0. missing.npy -o 'file/{n}.npz'
    fails 1 'PNG' toptim sgd -p w=0. missing.npy -o w.png
    save_gradients
    toptim sgd --lr .5 -p w.npy g.npys -o 'o/{n}.npz'
    toptim sgd --lr .5 -p w.npy g.npys --stack -o w.tiff
    tcast f32 w.tiff -o back.npy
    py <<'PY'
tu.assert_same(np.load("o/0.npz")["w"], np.float32([-.5, 3.5]))
tu.assert_same(np.load("back.npy"), np.float32([[-.5, 3.5]]))
PY
}

@test "toptim: the last checkpoint reaches the disk too, whichever call has -o" {
    strace -o calls true || skip "strace does not work here"
    save_gradients
    # The leak checker cannot run under a tracer.
    ASAN_OPTIONS=detect_leaks=0 strace -f -e trace=fdatasync -o calls \
        tpipe 'toptim sgd -p w.npy --checkpoint 2' g.npys -o out.npz
    [[ $(grep -c 'fdatasync(' calls) == 2 ]]
}

@test "toptim: stages that run ahead cannot use what is trained" {
    py 'tu.save("x.npys", *np.arange(1., 7))'
    for ahead in 'tbatch --keep "w < 1"' 'tbatch --keep "w > 1"' \
        'tmath "x + stop_gradient(w)" | tbatch --size 1'; do
        fails 2 'runs ahead.* cannot use the variable w' \
            toptim sgd -p w=0. --minimize "$ahead | tmath 'sum(x * w)'" x.npys
    done
    py <<'PY'
for outer, inner in ("-p k=3. --wrt w", "--keep 'x < k'"), ("", "-p w=3. --keep 'x < w'"):
    got = tu.one(f'toptim sgd --lr 1 -p w=0. {outer} --minimize "tbatch {inner} | tmath x*w" x.npys')
    assert got["w"] == -3
got = tu.run(["tgrad", "-p", "w=3.", "tbatch --keep 'x < w' | tmath x*w", "x.npys"])
assert [g["w"] for g in got] == [1, 2]
PY
}

@test "toptim: what goes by position resumes with --skip, and is refused without" {
    check resuming.by_position
}

@test "toptim: keyed records, and stages that skip by themselves, resume" {
    check resuming.with_the_rest
}

@test "toptim: input that does not go on where the run was cut short is refused" {
    check resuming.misplaced
    check resuming.regrouped
}

@test "toptim: what --wrt has frozen stays so until the run has ended" {
    check resuming.frozen
}

@test "toptim: --freeze keeps parameters as they are, by a model or by gradients" {
    check freezing.frozen
    check resuming.newly_frozen
}

@test "toptim: statistics are trained only if they are named" {
    check freezing.statistics
}

@test "toptim: --validate logs the mean over the held-out rows, and changes nothing" {
    check validating.logged
}

@test "toptim: held-out records pass the stages that run ahead once, and draw alike each time" {
    check validating.stages_ahead
    check validating.draws
}

@test "toptim: held-out records may come from a pipe, and are checked before the first step" {
    check validating.checked
    toptim sgd -p p.npz --minimize "$MODEL" --every 2 --validate held.npys data.npys -o a.npz 2>want
    toptim sgd -p p.npz --minimize "$MODEL" --every 2 --validate <(cat held.npys) data.npys \
        -o a.npz 2>got
    cmp want got
    tbatch held.npys |
        toptim sgd -p p.npz --minimize "$MODEL" --every 2 --validate - data.npys -o a.npz 2>got
    cmp want got
}

@test "toptim: --keep-best writes the parameters of the least validation loss" {
    check validating.best
}

@test "toptim: a run with --keep-best resumes from its last parameters, or is refused" {
    check validating.resumed
}

@test "toptim: a run that has ended goes on with a new pass, but not with the old draws" {
    check resuming.new_passes
}

@test "toptim: the log loses the steps that the checkpoint does not have" {
    check resuming.logs
}

@test "toptim: -p NAME=FILE never leaves state behind unasked" {
    save_gradients
    toptim adam -p w.npy g.npys -o c.npz
    cp c.npz before.npz
    fails 2 'give -p c.npz to resume' toptim adam -p w=c.npz g.npys -o new.npz
    fails 2 'opt/ state' tpipe -p v=c.npz 'toptim adam' g.npys -o c.npz
    cmp c.npz before.npz
    toptim adam -p w=c.npz -p opt/step=0 g.npys -o new.npz
    tfield --get w c.npz -o w.npy
    toptim adam -p w.npy g.npys -o wanted.npz
    cmp new.npz wanted.npz
}

@test "toptim: options that differ from the checkpoint's are refused, but for a new rate or seed" {
    save_gradients
    toptim adam --lr .1 --beta1 .8 --no-decay w -p w.npy g.npys -o c.safetensors
    resume() { toptim adam -p c.safetensors g.npys "$@"; }
    fails 2 'with --beta1 0.8, not --beta1 0.9' resume --lr .1 --no-decay w
    fails 2 'with --no-decay w, not' resume --lr .1 --beta1 .8
    fails 2 'not --eps-hat on' resume --lr .1 --beta1 .8 --no-decay w --eps-hat
    fails 2 'with --lr .1, which this call lacks' resume --beta1 .8 --no-decay w
    resume --lr .01 --beta1 8e-1 --no-decay w --eps 1e-8 -o out.npz
    resume --lr .1 --beta1 .8 --no-decay w --clip-norm 1 --weight-decay .1 -o c.safetensors
    fails 2 'with --clip-norm 1.*, not' resume --lr .1 --beta1 .8 --no-decay w --weight-decay 0
    tfield --drop opt/options c.safetensors -o c.safetensors
    resume -o out.npz

    drawing() { toptim sgd --lr 'uniform([]) / 9' g.npys "$@"; }
    drawing --seed 1 -p w.npy -o c.npz
    fails 2 'with --seed 1, which' drawing -p c.npz
    drawing --seed 1 -p c.npz --checkpoint 2 --log log.csv -o c.npz
    drawing --seed 1 -p w.npy g.npys -o whole.npz
    cmp c.npz whole.npz
}

@test "toptim: plain sgd keeps the log when it goes on in place" {
    save_gradients
    echo stale >log.csv
    toptim sgd --lr .5 -p w.npy --log log.csv g.npys -o s.npz
    toptim sgd --lr .25 -p s.npz --log log.csv g.npys -o s.npz
    [[ $(cut -d, -f1,2 log.csv | xargs) == 'step,lr 1,0.5 2,0.5 3,0.5 1,0.25 2,0.25 3,0.25' ]]
    toptim adam -p s.npz --log log.csv g.npys -o s.npz
    [[ $(wc -l <log.csv) == 4 ]]
}

@test "toptim: a checkpoint that would come back changed is refused" {
    save_gradients
    fails 2 'would add an axis' toptim adam -p w.npy --checkpoint 2 --stack g.npys -o c.npz
    fails 2 'would not keep the types' toptim adam -p w.npy --checkpoint 2 g.npys -o c.json
    toptim adam -p w.npy g.npys --format json >c.json
    fails 2 'not parameters of type f64; resume from .npz, .safetensors or .npys' \
        toptim adam -p c.json g.npys
    toptim adam -p 'w=[1.,2.]' g.npys -o c.json
    toptim adam -p c.json g.npys -o resumed.json
    toptim adam -p 'w=[1.,2.]' g.npys g.npys -o whole.json
    cmp resumed.json whole.json
}

@test "toptim: state that could not be saved is refused before the first step" {
    py <<'PY'
np.savez("many.npz", **{f"f{i}": np.ones(1, "f4") for i in range(17000)})
np.save("large.npy", np.ones(100000, "f4"))
PY
    fails 1 'state could not be saved.*65536 fields' toptim adam -p many.npz missing.npy -o out.npz
    toptim adam -p many.npz -f 'f1*' many.npz -o out.npz
    ulimit -f 1000
    fails 1 'out.npz.*too large' toptim adam -p large.npy missing.npy -o out.npz
    toptim rmsprop -p large.npy large.npy -o out.npz
}

@test "toptim: a full device or a closed output is found before the first step" {
    fails 1 '/dev/full: No space' toptim adam -p w=0. missing.npy -o /dev/full
    fails 1 'standard output' bash -c 'toptim adam -p w=0. missing.npy >&-'
}

@test "toptim: a file that can be written but not replaced is found before the first step" {
    mkdir -m 1777 public
    install -m 666 /dev/null public/run.npz
    cp "$(command -v toptim)" public
    cd public
    stranger=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${stranger[@]}" test -x ./toptim || skip "no other user can run the tool"
    fails 1 'run.npz: Operation not' "${stranger[@]}" ./toptim adam -p w=0. missing.npy -o run.npz
    [[ -f run.npz ]]
}

@test "toptim: a call that would not train as it says is refused" {
    save_gradients
    fails 2 'no-decay bias matches no' toptim adamw --no-decay bias -p w.npy g.npys
    fails 2 'no-adapt b. matches no' toptim lars --no-adapt 'b*' -p w.npy g.npys
    fails 2 'depends on no parameter' \
        toptim sgd -p w.npy --minimize 'tloss mse --target w.npy' g.npys
}

@test "toptim: 16-bit weights move as f32 ones do, and resume" {
    check algorithms.half_precision
}

@test "toptim: a loss is not the gradient of a parameter of that name" {
    py <<'END'
np.savez("p.npz", w=[1.0, 2], loss=3.0, epoch=4.0, key=5.0)
for key, moved in ("k", 5), (2.0, 3):
    got = tu.one("toptim sgd -p p.npz --lr 1", {"w": [1.0, 1], "loss": 7.0, "epoch": 1, "key": key})
    assert [got[name].tolist() for name in ("w", "loss", "epoch", "key")] == [[0, 1], 3, 4, moved]
END
}
