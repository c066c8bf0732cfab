"""tconv on work that is cut up: into tiles, among threads, and into slabs."""

import numpy as np

import process
import tu
from conv import Call, check_forward, check_gradients


def many_tiles():
    """Sizes at which every method cuts the work up, and shares it among threads."""
    rng = np.random.default_rng(4)
    for call in [
        Call(1, (301, 523), (9, 7), border="reflect"),
        Call(2, (20011,), (130,), groups=2, channels_first=True),
        Call(1, (41, 50, 67), (5, 3, 3)),
        Call(7, (29, 45), (3, 3), 24, 20),
        Call(9, (31, 30), (5, 5), 8, 16, channels_first=True),
        Call(3, (61, 70), (7, 7), groups=40),
        Call(1, (6, 7), (3, 3), 130, 150),
    ]:
        check_forward(rng, call)
        check_gradients(rng, call)


def threads_change_nothing():
    rng = np.random.default_rng(5)
    for call in [Call(20, (40, 40), (3, 3), 16, 16), Call(1, (300, 400), (11, 11), groups=3),
                 Call(9, (20, 20), (3, 3), 180, 180)]:
        x, w = call.operands(rng)
        record = {"x": call.stored(x), "w": w.astype(np.float32)}
        for algo in call.algorithms():
            stage = f"tconv -w @w {call.words()} --algo {algo}"
            for words in (stage.split(), ["tgrad", "--wrt", "x,w", "--dy", "1", stage]):
                outputs = {tu.call([*words, "-j", j], record).stdout for j in (1, 2, 7)}
                assert len(outputs) == 1 and len(outputs.pop()) > 1000, (call, algo)


def not_finite_stays_local():
    rng = np.random.default_rng(6)
    for call in [
        Call(2, (40, 41), (3, 3), 16, 16),
        Call(1, (200, 300), (9, 9)),
        Call(2, (30, 30), (7, 7), groups=16, channels_first=True),
    ]:
        x, w = call.operands(rng)
        x[0, 5, 7, 0], x[-1, 25, 20, -1] = np.nan, np.inf
        with np.errstate(invalid="ignore"):
            want = call.stored(call.forward(x, w))
        assert 0 < np.isnan(want).mean() < 0.1
        for algo in call.algorithms():
            record = {"x": call.stored(x), "w": w.astype(np.float32)}
            got = tu.one(f"tconv -w @w {call.words()} --algo {algo}", record)["x"]
            tu.assert_close(got, want, 2e-5, (call, algo))


def slabs():
    """A tensor large enough to go in slabs gives what it does whole, as one of two fields."""
    rng = np.random.default_rng(9)
    image = rng.standard_normal((2300, 1000), np.float32)
    for x, window, words in [
        (image, (5, 3), "--pad same --border reflect --bias 1"),
        (image, (31, 31), "--pad full --border symmetric"),
        (image, (3, 3), "--pad 2000:3,0 --stride 3,1 --dilation 7,1 --round ceil"),
        (image, (2, 2), "--stride 5,1 --pad 1 --border edge"),
        (image, (3, 3), "--pad same --border wrap"),
        (image, (4, 3), "--transpose --stride 3,1 --pad 2:1,0 --border reflect"),
        (image, (2, 1), "--transpose --stride 3,1 --bias 2"),
        (image.ravel(), (300,), "--pad same --flip"),
        (image.reshape(23, 100, 1000), (3, 3), "--layout chw --bias bias.npy"),
        (image.reshape(23, 100, 125, 8), (3, 3, 8, 8), "--pad same"),
        (image.reshape(115, 100, 200), (9, 9, 9), "--pad same"),
    ]:
        np.save("w.npy", rng.standard_normal(window))
        np.save("bias.npy", np.arange(23))
        np.save("x.npy", x)
        command = f"tconv -w w.npy {words}"
        from_file = process.shell(f"{command} x.npy")
        assert tu.call(command, x).stdout == from_file, words
        whole = tu.one(f"{command} -f x,y", {"x": x, "y": x})["x"]
        tu.assert_close(tu.decode(from_file)[0], whole, 1e-5, words)
