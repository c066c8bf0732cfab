#!/usr/bin/env bats

load helpers

@test "tfield: fields are kept, dropped, renamed and taken out, in order" {
    check moving_fields
}

@test "tfield: --add matches by key in any order, else by position" {
    check joining
}

@test "tfield: what is missing or in the way is named" {
    py 'tu.save("two.npys", {"key": "a", "x": 1}, {"key": "b", "x": 2})
tu.save("keyed.npy", {"key": "a", "y": 1})
tu.save("one.npy", 1)
tu.save("three.npys", 1, 2, 3)'
    fails 1 "no field 'y'" tfield --get y two.npys
    fails 1 "no field 'y'" tfield --drop y two.npys
    fails 1 "no field 'y'" tfield --keep x,y two.npys
    fails 1 "named 'key'" tfield --rename x=key two.npys
    fails 1 'b: keyed.npy has no record with this key' tfield --add keyed.npy two.npys
    fails 1 'has 1 record, but the input has more' tfield --add y=one.npy two.npys --skip-bad
    fails 1 'has 3 records, but the input has 2' tfield --add y=three.npys two.npys -o out.npys
    [[ ! -e out.npys ]]
    fails 1 'would replace x' tfield --add one.npy one.npy
    fails 1 'absent.npy' tfield --add absent.npy one.npy
    fails 2 'OLD=NEW' tfield --rename x
    fails 2 "'a' two names" tfield --rename a=c,a=d
    fails 2 'standard input' tfield --add -
}

@test "tfield: batches are joined only if their keys agree" {
    py <<'END'
batch = {"key": ["a", "b"], "x": [1, 2]}
tu.save("same.npy", {"key": np.array(["a", "b"], "S9"), "y": [10, 20]})
tu.save("keyless.npy", {"y": [10, 20]})
for name in ("same", "keyless"):
    tu.assert_records(tu.run(f"tfield --add {name}.npy", batch), [{**batch, "y": [10, 20]}])
tu.save("swapped.npy", {"key": ["b", "a"], "y": [20, 10]})
for add in ("swapped.npy", "z=swapped.npy"):
    tu.fails(1, "key 'a' where swapped.npy has 'b'", f"tfield --add {add}", batch)
tu.fails(1, "key has shape", "tfield --add same.npy", {"key": "a", "x": 1})
END
}
