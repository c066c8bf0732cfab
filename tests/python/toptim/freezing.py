"""Which parameters toptim and tgrad leave alone."""

import numpy as np

import tu

X = list(np.arange(1., 5))


def frozen():
    params = {"body.w": np.float16([1, 2]), "body.b": np.float32(-0.), "head.w": np.float32(3)}
    np.savez("p.npz", **params)
    model = "tloss mse --target @body.w --weights @head.w | tloss mse --target @body.b"
    records = [np.float32([x, -x]) for x in X]
    train = ["toptim", "adamw", "-p", "p.npz", "--minimize", model]
    want = tu.one([*train, "--wrt", "head.w"], *records)
    assert want["head.w"] != 3
    assert [name for name in want if "body" in name] == ["body.w", "body.b"]
    assert all(want[name].tobytes() == params[name].tobytes() for name in ("body.w", "body.b"))
    for words in "--freeze body.*", "--freeze body.w,body.b", "--freeze *.b --freeze b*.w --wrt *":
        assert tu.encode(tu.run(train + words.split(), *records)) == tu.encode([want]), words

    gradient = tu.one(["tgrad", "-p", "p.npz", "--freeze", "body.*", model], records[0])
    assert list(gradient) == ["head.w", "loss"]
    gradient = tu.one(["tgrad", "-p", "p.npz", "--freeze", "*", "--wrt", "x", model], records[0])
    assert gradient.shape == (2,)
    gradients = {"body.w": [1.], "body.w/indices": [1], "body.b": 1., "head.w": 1.}
    got = tu.one("toptim adamw -p p.npz --freeze body.*", gradients)
    want = tu.one("toptim adamw -p p.npz", {"head.w": 1.})
    assert tu.encode([got]) == tu.encode([want])

    for call in train, train[:4], ["tgrad", "-p", "p.npz", model]:
        tu.fails(2, "--freeze neck.* matches no parameter", [*call, "--freeze", "body.*,neck.*"])
        tu.fails(2, "frozen every variable", [*call, "--freeze", "*"])
    tu.fails(2, "frozen every variable", [*train, "--wrt", "head.w", "--freeze", "head.*"])


def statistics():
    weights = ["a.weight", "a.running_mean_gate.weight", "z_mean", "outrunning_var"]
    constants = ["a.running_mean", "a.running_var", "bn/moving_variance:0", "bn0_moving_var",
                 "batch_stats/bn/mean", "bn._mean"]
    np.savez("p.npz", **dict.fromkeys(weights + constants, 1.))
    model = "tloss mse --target @a.running_mean --weights @a.weight"
    for words, want in [
        ("", weights),
        ("--wrt *", weights),
        ("--wrt a.*", weights[:2]),
        ("--wrt a.running_mean", constants[:1]),
        ("--wrt a.*,bn*", weights[:2] + ["bn/moving_variance:0", "bn0_moving_var", "bn._mean"]),
    ]:
        words = ["-p", "p.npz", *words.split()]
        assert list(tu.one(["tgrad", model, *words], X[1])) == [*want, "loss"], words
        got = tu.one(["toptim", "adamw", "--minimize", model, *words], *X)
        assert {name for name in weights + constants if got[name] != 1} == set(want), words
    assert tu.one("toptim sgd --lr 1 -p running_mean=3.", {"running_mean": 1.})["running_mean"] == 2
    tu.fails(2, "constants, such as running_mean",
             "toptim sgd -p running_mean=3. --minimize 'tmath x*running_mean'")
