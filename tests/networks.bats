#!/usr/bin/env bats
# The networks in data/examples.

load helpers

@test "networks: ResNet-18 agrees with NumPy" {
    check networks resnet18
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
