#!/usr/bin/env bats

load helpers

@test "tloss: the terms of each kind, with every instruction set" {
    check terms
}

@test "tloss: weights, reductions and threads" {
    check reductions
}

@test "tloss: types, extreme values and empty tensors" {
    check types_and_extremes
}

@test "tloss: class numbers" {
    check class_numbers
}

@test "tloss: box and mask" {
    check box_loss
    check mask_loss
}

@test "tloss: gradients of every operand" {
    check gradients
    check gradients_at_extremes
}

@test "tloss: shapes that do not belong together" {
    py 'np.save("column.npy", np.ones((3, 1))); np.save("row.npy", np.ones(3)); np.save("x.npy", np.ones((3, 2)))'
    fails 1 '\(3, 1\) and the target \(3,\)' tloss mse --target row.npy column.npy
    fails 1 'neither broadcasts' tloss bce --target column.npy row.npy
    fails 1 'weights has the shape \(3, 1\)' tloss mse --target 0 --weights column.npy row.npy
    fails 1 'class numbers of shape \(3,\)' tloss softmax-ce --target column.npy x.npy
    fails 1 'classes has the shape' tloss box --target 0 --classes 1,1 x.npy
    fails 1 'M,H,W,K' tloss mask --target 0 x.npy
    fails 1 'one number' tloss mse --target 0 --normalizer 1,2 x.npy
}

@test "tloss: bad values and wrong calls" {
    py 'np.save("x.npy", np.ones((1, 1, 1, 2))); np.save("z.npy", [1j])'
    fails 1 'class 2 at \[0, 0, 0\], outside 0...1' tloss softmax-ce --target '[[[2]]]' x.npy
    fails 1 'class -1' tloss softmax-ce --target -1 x.npy
    fails 1 'must hold class numbers' tloss softmax-ce --target .5 x.npy
    fails 1 'class 3' tloss mask --target '[[[1]]]' --classes '[3]' x.npy
    fails 1 'count from 1' tloss mask --target '[[[1]]]' --classes '[0]' x.npy
    fails 1 'normalizer is 0' tloss mse --target 0 --normalizer 0 x.npy
    fails 1 'real numbers, not c128' tloss mse --target 0 z.npy
    fails 2 'target T is needed' tloss mse x.npy
    fails 2 'needs --classes' tloss box --target 0 x.npy
    fails 2 'above 0' tloss huber --delta 0 --target 0 x.npy
    fails 2 'from 0 to 1' tloss softmax-ce --smoothing 2 --target 0 x.npy
    fails 2 'does not go with mse' tloss mse --delta 2 --target 0 x.npy
}

@test "tloss: weights mean the same for any number of rows" {
    py <<'END'
w = np.array([10.0, 1, 1, 1])
np.save("w.npy", w)
sizes = 3, 4, 5
boxes = [{"x": np.zeros((n, 4)), "v": np.arange(n)} for n in sizes]
masks = [{"x": np.zeros((n, 1, 4, 1)), "t": np.tile([1, 0, 0, 0], (n, 1, 1)), "v": np.arange(n)}
         for n in sizes]
for command, records, terms in [
    ("box --target 1,0,0,0 --classes 1 --reduce sum", boxes, [0.5] * 3),
    ("mask --target @t --mse", masks, [0.5 / n for n in sizes]),
]:
    for weights in "10,1,1,1", "w.npy", "@w -p w.npy", "@v":
        totals = [sum(range(n)) if weights == "@v" else 10 * n for n in sizes]
        got = [r["x"] for r in tu.each(f"tloss {command} --weights {weights}", *records)]
        np.testing.assert_allclose(got, np.multiply(terms, totals), 1e-14, err_msg=weights)
END
}

@test "tloss: probabilities lie from 0 to 1, unless they have no weight" {
    check probabilities
}
