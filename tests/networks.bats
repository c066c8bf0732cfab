#!/usr/bin/env bats
# The networks in data/.

load helpers

@test "networks: the demo model is valid ONNX, and agrees with NumPy" {
    check demo_model
}

@test "networks: the demo model has its stated accuracy, and fashion/ is of the test set" {
    test -d /usr/share/datasets/fashion-mnist || skip "dataset-fashion-mnist is not installed"
    check demo_on_test_set
}

@test "networks: the demo model's script trains a model of the same graph" {
    test -d /usr/share/datasets/fashion-mnist || skip "dataset-fashion-mnist is not installed"
    STEPS=40 TESTS=250 bash "$DATA/examples/fashion-onnx.sh" again.onnx >result.json
    check demo_made_again
}

@test "networks: a short run on Fashion-MNIST lowers the loss" {
    test -d /usr/share/datasets/fashion-mnist || skip "dataset-fashion-mnist is not installed"
    STEPS=40 BATCH=16 TESTS=250 bash "$DATA/examples/fashion-mnist" >result.json
    py <<'PY'
import json
losses = [record["loss"] for record in tu.load("log.npys")]
assert len(losses) == 40 and np.mean(losses[-10:]) < 0.6 * np.mean(losses[:3]), losses
assert json.load(open("result.json"))["accuracy"] > 0.5
PY
}
