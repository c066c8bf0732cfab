#!/usr/bin/env bats

load helpers

@test "tbatch: --size, --window and --split agree with np.stack" {
    check stacking
}

@test "tbatch: records are chosen in the documented order" {
    check choosing
}

@test "tbatch: every --repeat sets epoch" {
    check repeating
}

@test "tbatch: --shuffle draws from a full buffer, and --skip resumes it" {
    check shuffling
}

@test "tbatch: a buffer as large as the stream makes every order as likely" {
    check every_order_is_as_likely
}

@test "tbatch: --split undoes --pad" {
    check padding
}

@test "tbatch: --split repeats what has no rows, and takes large tensors" {
    check splitting
}

@test "tbatch: --head ends an endless input" {
    check head_ends_endless_input
}

@test "tbatch: shuffling the rows of a large tensor holds little of it" {
    skip_if_sanitized
    check memory_stays_small
}

@test "tbatch: records that do not fit together are refused with the cure" {
    py 'tu.save("ragged.npys", np.ones(2), np.ones(3), np.ones(2))
tu.save("ranks.npys", np.ones(2), np.ones((2, 1)))
tu.save("types.npys", np.ones(2), np.ones(2, "f4"))
tu.save("fields.npys", {"a": 1}, {"a": 1, "b": 2})
tu.save("lengths.npy", {"a": [1], "b": [1, 2]})
tu.save("overrun.npy", {"a": [[1]], "a/shape": [[2]]})'
    fails 1 'record 1.*\(3,\) on \(2,\).*--pad' tbatch --size 2 ragged.npys
    fails 1 'number of axes' tbatch --size 2 --pad ranks.npys
    fails 1 'f32 on f64.*tcast' tbatch --size 2 types.npys
    fails 1 'field b' tbatch --size 2 fields.npys
    fails 1 'keep.*any\(\)' tbatch --keep 'x > 0' ragged.npys
    fails 1 "no field 'b'" tbatch --keep b fields.npys
    fails 1 'only scalars' tbatch --split fields.npys
    fails 1 'b of shape \(2,\).*-f' tbatch --split lengths.npy
    fails 1 'a/shape has 2' tbatch --split overrun.npy
    fails 3 'skipped' tbatch --size 2 --skip-bad ragged.npys -o whole.npy
    py 'tu.assert_same(np.load("whole.npy"), np.ones((2, 2)))'
}

@test "tbatch: wrong calls" {
    fails 2 'exclude' tbatch --size 2 --window 2
    fails 2 'needs --size' tbatch --pad
    fails 2 'needs --size' tbatch --drop-last
    fails 2 'keep' tbatch --keep 'x >'
    fails 2 '3/3' tbatch --shard 3/3
    fails 2 'size' tbatch --size 0
}

@test "tbatch: in --keep, x is the main field, else that of -f" {
    py <<'END'
record = {"a": [1, 2], "b": [30, 40]}
tu.assert_records(tu.run("tbatch -f b --keep 'sum(x) > 5'", record), [record])
assert tu.run("tbatch -f a --keep 'sum(x) > 5'", record) == []
tu.fails(1, "2 fields of -f", "tbatch -f a,b --keep 'sum(x) > 5'", record)
tu.fails(1, "choose one with -f", "tbatch --keep 'sum(x) > 5'", record)
assert tu.one("tbatch -f b --keep 'x > 5' --format npy", {"x": 1, "b": 9}, {"x": 7, "b": 2}) == 2
END
}

@test "tbatch: --split passes the classes whole, however many rows there are" {
    py <<'END'
names = {"classes": ["cat", "dog"], "class_ids": [7, 9]}
for rows in (2, 3):
    got = tu.run("tbatch --split", {**names, "x": np.arange(rows)})
    tu.assert_records(got, [{**names, "x": i} for i in range(rows)])
each = [{"classes": "cat", "class_ids": 7}, {"classes": "dog", "class_ids": 9}]
tu.assert_records(tu.run("tbatch --split", names), each)
for options, field in [("-f x,class*", "x"), ("", "class_ap")]:
    got = tu.run(f"tbatch --split {options}", {field: [0, 1], **names})
    tu.assert_records(got, [{field: i, **each[i]} for i in range(2)])
END
}
