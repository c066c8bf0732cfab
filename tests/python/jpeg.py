"""JPEG decoding that takes short cuts, against Pillow and against decoding it all."""

import itertools
import tarfile
from pathlib import Path

import numpy as np
from PIL import Image

import process
import tu
from file_bytes import encoded, oriented_jpeg
from format_io import opened, read, refuses_file

PLANS = [
    "--resized-crop 20 --prob .5 --hflip --contrast .5:1.5",
    "--resized-crop 30 --area .001:.1 --method lanczos",
    "--crop 1,1",
    "--vflip --rot90 1 --crop 9,17 --rotate 30",
    "--pad 40 --crop 33 --resize 21 --method bicubic",
    "--resize-short 12 --crop 3 --method lanczos",
    "--zoom 3 --translate 10,-500:500",
    "--resize 20 --crop 9 --gray --zoom .4",
    "--blur 2 --crop 8",
    "--crop 30 --elastic --crop 9",
]


def picture(seed):
    """Slopes and noise, so that codes of all lengths occur."""
    random = np.random.default_rng(seed)
    height, width = random.integers(33, 120, 2)
    slopes = np.indices((height, width, 3)).T @ random.integers(0, 9, 3)
    noise = random.integers(0, 256, (height, width, 3)) * (random.random((height, 1, 1)) < 0.3)
    return Image.fromarray((slopes.T + noise).astype("u1"))


def with_restarts(count):
    """A row of copies of a picture of one unit, with a restart marker after each."""
    data = encoded(picture(0).crop((0, 0, 16, 16)), "jpeg", subsampling=2)
    frame, scan = data.index(b"\xff\xc0"), data.index(b"\xff\xda")
    head = data[:frame + 7] + (16 * count).to_bytes(2, "big") + data[frame + 9:scan]
    unit = data[scan + 14:-2]
    units = b"".join(unit + bytes([0xFF, 0xD0 + i % 8]) for i in range(count - 1)) + unit
    return head + b"\xff\xdd\0\4\0\1" + data[scan:scan + 14] + units + b"\xff\xd9"


def intact_files():
    kinds = itertools.product(("RGB", "L"), (0, 1, 2), (False, True), (30, 100))
    for seed, (mode, subsampling, progressive, quality) in enumerate(kinds):
        options = dict(subsampling=subsampling, progressive=progressive, optimize=seed % 3 == 0)
        yield encoded(picture(seed).convert(mode), "jpeg", quality=quality, **options)


def whole_pictures():
    files = [*intact_files(), with_restarts(43)]
    files += [data[:-2] + b"\0\0\xff\xff\xd9" for data in files[:2]]
    for i, data in enumerate(files):
        Path(f"{i:02}.jpg").write_bytes(data)
    for data, record in zip(files, tu.run("tread . --channels keep"), strict=True):
        tu.assert_same(record["image"], np.asarray(opened(data)), record["key"])


def messages_either_way(first, second):
    """What two stages say. In one process they must do just what they do in the shell."""
    apart = tu.call([*process.BASH, f"{first} | {second} --seed 1"])
    assert apart.stdout or apart.stderr, (first, second)
    calls = [["tpipe", f"{first} | {second}"]]
    if first.startswith("tbatch"):
        calls.append([*second.split(), *first.split()[1:]])
    for call in calls:
        together = tu.call([*call, "--seed", 1, "-j", 3])
        assert together.returncode == apart.returncode, (call, together.stderr)
        assert together.stdout == apart.stdout, call
        assert together.stderr.replace(b"tpipe: ", b"") == apart.stderr, (call, together.stderr)
    return apart.stderr


def crops():
    files = [*intact_files(), encoded(picture(1).convert("CMYK"), "jpeg")]
    files += [oriented_jpeg(picture(orientation), orientation) for orientation in range(2, 9)]
    Path("p").mkdir()
    for i, data in enumerate(files):
        Path(f"p/{i:02}.jpg").write_bytes(data)
    paths = " ".join(map(str, sorted(Path("p").iterdir())))
    for plan in PLANS:
        assert not messages_either_way("tread p --repeat 3 --channels keep", f"taugment {plan}")
    assert not messages_either_way(f"tbatch {paths}", f"taugment {PLANS[0]}")

    # The picture comes before the field that turns out to be the main one.
    with tarfile.open("s.tar", "w") as shard:
        shard.add("p/00.jpg", "a.jpg")
        np.save("x.npy", np.ones((9, 9)))
        shard.add("x.npy", "a.x.npy")
    for fields in ("", "-f image,x"):
        assert not messages_either_way("tread s.tar", f"taugment --crop 2 {fields}")


def tails():
    """Whatever follows a whole scan, on the quick path, on the library's and in a crop."""
    files = [*list(intact_files())[::3], with_restarts(43), encoded(picture(2).reduce(9), "jpeg")]
    end, spare = b"\xff\xd9", bytes(range(1, 60))
    endings = [b"", b"\xff", bytes(300), spare, spare + end, end + spare, b"\xff\xc4\1" + spare,
               b"\xff\x42" + spare + end, b"\xff\xd0" + end, end + files[0]]
    Path("p").mkdir()
    pairs = [(data, ending) for data, ending in itertools.product(files, endings)
             if not (opened(data).info.get("progressive") and ending.startswith(spare))]
    for i, (data, ending) in enumerate(pairs):
        Path(f"p/{i:03}.jpg").write_bytes(data[:-2] + ending)
    for (data, _), record in zip(pairs, tu.run("tread p --channels keep"), strict=True):
        tu.assert_same(record["image"], np.asarray(opened(data)), record["key"])
    messages_either_way("tread p --quiet", "taugment --crop 3")


def false_tails():
    """Scans that are not whole, though the bytes suffice for all pixels."""
    plain, progressive = (encoded(picture(5), "jpeg", progressive=p) for p in (False, True))
    rows = plain.index(b"\xff\xc0") + 5
    files = [plain[:rows] + b"\0\x10" + plain[rows + 2:], plain[:-3], progressive[:-3]]
    files += [plain[:-1], progressive[:-1]]  # What a failed writer leaves in a pipe.
    files += [progressive[:-2] + b"\1\2\3" * 20 + end for end in (b"", b"\xff\xd9")]
    files += [data[:-200] + bytes(9000) for data in (plain, progressive)]
    files += [progressive[:progressive.rindex(marker)] for marker in (b"\xff\xc4", b"\xff\xda")]
    for data in files:
        refuses_file(data, "unreadable JPEG")
    tu.assert_same(read(files[-2] + b"\xff\xd9"), np.asarray(opened(files[-2] + b"\xff\xd9")))


def lossless():
    """libjpeg-turbo 3 reads it, and older ones refuse it. ITU-T T.81, annex H, with predictor 1."""
    steps = np.random.default_rng(0).choice([-1, 1], (100, 100))
    starts = 128 + steps[:, :1].cumsum(0) - steps[:, :1]
    want = np.uint8(starts + steps.cumsum(1))
    # The one code, 0, says that one bit follows: the sign of a step of 1.
    scan = np.packbits(np.stack([steps * 0, steps > 0], -1)).tobytes()
    Path("a.jpg").write_bytes(
        bytes.fromhex("ffd8 ffc3000b 08 0064 0064 01 011100 ffc40014 00 01") + bytes(15)
        + bytes.fromhex("01 ffda0008 01 0100 01 00 00") + scan + b"\xff\xd9")
    done = tu.call("tfield a.jpg")
    if done.returncode != 0:
        assert done.returncode == 1 and b"SOF type 0xc3" in done.stderr, done
        return
    tu.assert_same(tu.decode(done.stdout)[0], want)
    tu.assert_same(tu.one("taugment --crop-at 0,0,8,8 a.jpg"), want[:8, :8])
    tu.assert_same(tu.one("tread a.jpg")["image"], np.stack([want] * 3, -1))


def damage():
    """It is noticed outside the crop too, and blamed on the same stage."""
    random = np.random.default_rng(3)
    intact = [encoded(picture(5), "jpeg", quality=90), with_restarts(40)]
    Path("p").mkdir()
    for i in range(120):
        data = bytearray(intact[i % 2])
        at = random.integers(data.index(b"\xff\xda") + 14, len(data))
        data[at:at + (1 if i % 5 else len(data))] = random.bytes(i % 3)
        Path(f"p/{i:03}.jpg").write_bytes(data)
    said = messages_either_way("tread p --skip-bad", "taugment --crop-at 0,0,8,8")
    assert 30 < said.count(b"unreadable JPEG") < 120
    with tarfile.open("p.tar", "w") as archive:
        archive.add("p")
    assert messages_either_way("tread p.tar --skip-bad", "taugment --crop-at 0,0,8,8")
    done = tu.call(["tpipe", "tread p | taugment --crop-at 0,0,8,8 --skip-bad"])
    assert done.returncode == 1 and done.stderr.startswith(b"tpipe: tread: "), done.stderr
    by_position = ["tread p --skip-bad", "taugment --crop-at 0,0,8,8", "tfield --get image",
                   "tmath --seed 1 'uniform([])'"]
    apart = tu.call([*process.BASH, " | ".join(by_position)])
    assert tu.call(["tpipe", "-j3", " | ".join(by_position)]).stdout == apart.stdout
    kept = tu.decode(tu.call("tread p --skip-bad").stdout)
    assert len(kept) == 120 - said.count(b"unreadable JPEG")
    for record in kept:
        data = Path(f"p/{record['key'].item().decode()}.jpg").read_bytes()
        tu.assert_same(record["image"], np.asarray(opened(data)), record["key"])
    Path("cut.jpg").write_bytes(intact[0][:-9])
    for threads in (1, 3):
        done = tu.call(f"taugment --crop-at 0,0,8,8 cut.jpg -j {threads}")
        assert done.returncode == 1
        assert done.stderr == b"taugment: cut.jpg: unreadable JPEG: the file is cut short\n"
