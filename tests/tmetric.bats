#!/usr/bin/env bats

load helpers

@test "tmetric: accuracy, by sample and by batch" {
    check accuracy
}

@test "tmetric: binary" {
    check binary
}

@test "tmetric: confusion" {
    check confusion
}

@test "tmetric: miou is over the classes that occur" {
    check mean_iou
}

@test "tmetric: a record that is skipped counts for nothing" {
    check bad_record_counts_for_nothing
}

@test "tmetric: bad data and wrong calls" {
    py 'np.save("x.npy", np.eye(3)); np.save("n.npy", [0, 2]); np.save("f.npy", [0., 2.]); np.save("c.npy", [[.1], [.9]])'
    fails 1 'class 3 at \[2\]' tmetric accuracy --target 0,1,3 x.npy
    fails 1 '\(3, 3\) and the target \(2,\)' tmetric accuracy --target 0,1 x.npy
    fails 1 'needs scores' tmetric accuracy --top 2 --target 0,1 n.npy
    fails 1 'use tcast i64' tmetric accuracy --target 0,2 f.npy
    fails 1 'use tmetric binary' tmetric accuracy --target 0,0 c.npy
    fails 1 'does not broadcast' tmetric binary --target 0,1 c.npy
    fails 1 'is -1 at \[1\]' tmetric binary --target 1,-1 n.npy
    fails 1 'prediction has the class 2' tmetric confusion --classes 2 --target 0,1 n.npy
    fails 1 'outside 0...32767' tmetric confusion --target 0,99999999 n.npy
    fails 2 'is a probability' tmetric binary --logits --threshold 2 --target 0 x.npy
    fails 2 'does not go with binary' tmetric binary --top 2 --target 0 x.npy
}

@test "tmetric: weights are finite and not negative" {
    py <<'END'
for bad in "nan", "-1", "inf":
    command = f"tmetric binary --target 1,0 --weights 2,{bad}"
    tu.fails(1, rf"at least 0, not {bad} at \[1\]", command, [0.9, 0.8])
    assert tu.one(f"{command} --ignore 0", [0.9, 0.8])["tp"] == 2
END
}

@test "tmetric: a picture is no scores, and logits are no probabilities" {
    check pictures
}
