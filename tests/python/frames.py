"""PNG, JPEG and PPM frames in pipes and files, against Pillow and ffmpeg."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

import numpy as np
from PIL import Image

import process
import tu
from file_bytes import encoded, oriented_jpeg, png_chunk
from format_io import feed, noise, opened, photo, read, read_all, refuses_file, write

KINDS = "png", "jpeg", "ppm"


def scene(number, size=(67, 45)):
    return Image.fromarray(np.roll(np.array(photo().resize(size)), 5 * number, 1))


def pixels(*files):
    return [np.array(opened(data)) for data in files]


def segment(code, body):
    return bytes([0xFF, code]) + struct.pack(">H", len(body) + 2) + body


def with_segment(jpeg, code, body):
    return jpeg[:2] + segment(code, body) + jpeg[2:]


def ffmpeg(words, data=None):
    command = ["ffmpeg", "-v", "error", "-xerror", *words.split()]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def either_way(data, want):
    """By name, and through a pipe."""
    Path("file.jpg").write_bytes(data)
    tu.assert_records(tu.run("tbatch file.jpg"), want)
    tu.assert_records(read_all(data), want)


def ppm():
    for x in noise("u1", (5, 7, 3)), noise("u1", (1, 1)), np.full((30, 30), ord("7"), "u1"):
        data = encoded(Image.fromarray(x), "ppm")
        assert write("ppm", x) == data
        tu.assert_same(read(data), x)
    deep = noise("u2", (4, 6, 3))
    assert write("pnm", deep) == b"P6\n6 4\n65535\n" + deep.astype(">u2").tobytes()
    tu.assert_same(read(write("ppm", deep)), deep)
    odd = b"P5 #c\r 10#" + b"x" * 600 + b"\n\t10 99\n" + bytes(range(100))
    tu.assert_same(read(odd), np.uint8(np.arange(100) * 255 / 99 + 0.5).reshape(10, 10))
    refuses_file(b"P5 1 1 9\n\x10", "above its white")
    refuses_file(b"P5 2 2 255\nabcdef", "size may be wrong")
    refuses_file(b"P6 200000000 200000000 65535\nabc", "cut short")
    assert read(b"P5\n1\n2\n3\n4\n").tolist() == [1, 2, 3, 4], "a column named P5"
    Path("signs").mkdir()
    scene(0).save("signs/a.ppm")
    tu.assert_same(tu.one("tread signs")["image"], np.array(scene(0)))


def awkward_frames():
    plain = encoded(scene(0), "jpeg")
    thumbnail = encoded(scene(1, (8, 8)), "jpeg")
    png = encoded(scene(2), "png")
    inner = png_chunk(b"teSt", encoded(scene(3, (4, 4)), "png"))
    restarts = encoded(scene(4).crop((0, 0, 16, 16)), "jpeg", subsampling=2)
    size, scan = restarts.index(b"\xff\xc0") + 7, restarts.index(b"\xff\xda")
    unit = restarts[scan + 14:-2]
    return [
        with_segment(plain, 0xE1, b"Exif\0\0" + thumbnail),
        with_segment(plain, 0xFE, b"\xff\xd9\xff\xd8\xff"),
        encoded(scene(5), "jpeg", progressive=True),
        restarts[:size] + b"\0\x20" + restarts[size + 2:scan] + segment(0xDD, b"\0\1")
        + restarts[scan:-2] + b"\xff\xd0" + unit + b"\xff\xff\xff\xd9",
        encoded(scene(6, (20, 9)).convert("L"), "jpeg"),
        png[:-12] + inner + png[-12:],
        b"P6\n2 1\n255\n\nP6 \xff\xd8",
        png,
    ]


def send_alone(child, data):
    """Waits until the child has read the bytes, so that no others come with them."""
    os.write(child.stdin.fileno(), data)
    while fcntl.ioctl(child.stdin, termios.FIONREAD, bytes(4)) != bytes(4) and child.poll() is None:
        time.sleep(0)


def ends():
    files = awkward_frames()
    data = b"".join(files)
    either_way(data, pixels(*files))
    assert feed(data * 9, "-j1").stdout == feed(data * 9, "-j5").stdout == feed(data).stdout * 9
    with subprocess.Popen(["tbatch", "-o", "out.npys"], stdin=subprocess.PIPE) as child:
        cuts = {0, len(data), *(at + 1 for at, byte in enumerate(data) if byte in b"\xff\x89P")}
        for start, end in zip(sorted(cuts), sorted(cuts)[1:]):
            send_alone(child, data[start:end])
    tu.assert_records(tu.load("out.npys"), pixels(*files))
    either_way(files[0][:-2] + files[2], pixels(files[0], files[2]))
    assert b"every other tool" in process.run(["tread", "-"], data).stderr


def padding():
    part = b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"
    for kind in "jpeg", "png":
        files = [encoded(scene(i), kind) for i in range(4)]
        for between in bytes(7), b"\xff" * 3, b"\n", part, b"\x81\xff\xd8\xff\x01\xd9" * 9:
            either_way(between.join(files) + between, pixels(*files))
    files = [oriented_jpeg(scene(i), 1) for i in range(3)]
    either_way(part.join(files), pixels(*files))


def box(name, body):
    return struct.pack(">I", len(body) + 8) + name + body


def photographs():
    plain, camera = encoded(scene(0), "jpeg"), oriented_jpeg(scene(0), 1)
    small = encoded(scene(1, (16, 12)), "jpeg")
    stereo = encoded(scene(0), "mpo", save_all=True, append_images=[scene(1)])
    gain = encoded(scene(0), "mpo", save_all=True, append_images=[scene(1, (9, 9)).convert("L")])
    items = b'<Container:Directory><a Item:Mime="image/jpeg"/><a Item:Mime="%s"/>'
    video = box(b"ftyp", b"mp42" * 4) + box(b"mdat", plain * 2) + box(b"moov", b"\x93" * 50)
    whole = [
        stereo,
        gain,
        with_segment(plain, 0xE1, items % b"image/png") + encoded(scene(2), "png"),
        with_segment(plain, 0xE1, items % b"video/mp4") + video,
        plain + video,
        camera + small[:2] + small[small.index(b"\xff\xdb"):],
        camera + bytes(300) + small,
        camera + b"\0\0\1\x0a\x0e\0\0\0DualShot_1" + plain + b"SEFH\1\0\0\0SEFT",
    ]
    junk = np.random.default_rng(0).bytes(100000)
    for data in *whole, stereo[:-99], plain + junk + b"\x93", plain + junk + plain, plain + b"\0":
        either_way(data, pixels(data))
    assert feed(stereo + gain).stderr == b"" and b"preview" in feed(whole[5]).stderr
    either_way(b"".join(whole * 2), pixels(*whole * 2))
    for data in whole:
        either_way(data + camera, pixels(data, camera))
    edited = stereo[:stereo.rindex(b"\xff\xd8\xff")]  # Its index lists a picture that is gone.
    larger = encoded(scene(3, (80, 60)), "jpeg")
    either_way(edited + larger, pixels(edited, larger))
    either_way(camera + small, pixels(camera, small))
    Path("photos").mkdir()
    for number, data in enumerate([*whole, plain + junk, plain + b"\xff"]):
        Path(f"photos/{number}.jpg").write_bytes(data)
    done = tu.call("tread photos")
    assert (done.returncode, done.stderr, len(tu.decode(done.stdout))) == (0, b"", len(whole) + 2)


def frames_in_a_dataset():
    first, second = (encoded(scene(i), "jpeg") for i in range(2))
    Path("set").mkdir()
    Path("set/two.jpg").write_bytes(first + second)
    process.run(["tar", "cf", "set.tar", "-C", "set", "two.jpg"])
    for command in ("tread set/two.jpg", "tread set", "tread set.tar",
                    "tpipe 'tread set | taugment --center-crop 45,67'"):
        done = tu.call(command)
        assert done.returncode == 0 and b"two" in done.stderr, done.stderr
        assert done.stderr.count(b"only the first") == 1, done.stderr
        tu.assert_same(tu.decode(done.stdout)[0]["image"], pixels(first)[0])


def charts_as_frames():
    maps = np.random.default_rng(0).random((3, 47, 61))
    for options in "", "--size 99,99", "--as image --size 99,99", "--as hist", "--title T":
        done = tu.call(f"tshow --each --format ppm {options}", *maps)
        ((height, width, _),) = {frame.shape for frame in read_all(done.stdout)}
        assert height % 2 == width % 2 == 0


def cuts_and_damage():
    for kind in KINDS:
        first, second = (encoded(scene(i, (9, 7)), kind) for i in range(2))
        lengths = {*range(1, 24), *range(24, len(second), 37), len(second) - 2, len(second) - 1}
        for length in lengths:
            refuses_file(first + second[:length], "cut short", "--skip-bad")
        refuses_file(first[:-9], "cut short", "--skip-bad")
        Path("cut").write_bytes(first + second[:-9])
        done = tu.fails(3, "cut: record 1: .*cut short", "tbatch --skip-bad cut")
        tu.assert_records(tu.decode(done.stdout), pixels(first))
    for kind in "png", "jpeg":
        files = [encoded(scene(i), kind) for i in range(5)]
        damaged = files[2][:-400] + bytes(200) + files[2][-200:]
        data = b"".join([*files[:2], damaged, *files[3:]])
        for threads in "-j1", "-j3":
            refuses_file(data, f"record 2: .*{kind.upper()}", threads)
            done = feed(data, "--skip-bad", threads)
            assert done.returncode == 3, done.stderr
            tu.assert_records(tu.decode(done.stdout), pixels(*files[:2], *files[3:]))
            assert feed(data, "--head", "2", threads).returncode == 0


def writing():
    images = [np.array(scene(i)) for i in range(70)]
    for kind in KINDS:
        assert write(kind, *images[:3]) == b"".join(write(kind, x) for x in images[:3])
        tu.fails(2, "holds one record", f"tbatch -o two.{kind}", *images[:2])
        tu.fails(1, "no record", f"tbatch --format {kind}")
        alone = tu.call(f"tbatch --format {kind} -j1", *images).stdout
        assert tu.call(f"tbatch --format {kind} -j3", *images).stdout == alone
    tu.run("tbatch -o video.mjpeg", *images)
    assert Path("video.mjpeg").read_bytes() == write("jpg", *images)
    assert len(tu.run("tbatch video.mjpeg")) == 70
    tu.fails(1, "every other tool", "tread video.mjpeg")
    done = tu.fails(3, "record 1: PNG holds", "tbatch --skip-bad --format png", images[0], [[.5]])
    assert done.stdout == write("png", images[0])
    pair = {"image": images[0], "other": images[1]}
    assert tu.call("tbatch -f other --format png", pair).stdout == write("png", images[1])


def failure_travels():
    tu.save("two.npys", *(np.array(scene(i)) for i in range(2)))
    tu.save("one.npys", np.array(scene(0)))
    for kind in KINDS:
        for options in [], ["--unbuffered"]:
            for name in "one.npys", "two.npys":
                sent = process.run(["tbatch", name, "absent", "--format", kind, *options]).stdout
                refuses_file(sent, "cut short", "--skip-bad")


def flow():
    for kind in KINDS:
        command = ["tshow", "--each", "--format", "ppm", "--unbuffered", "-j3"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            for i in range(3):
                frame = encoded(scene(i, (4, 3)), kind)
                os.write(child.stdin.fileno(), frame)
                assert select.select([child.stdout], [], [], 30)[0], (kind, i)
                assert os.read(child.stdout.fileno(), 999) == encoded(opened(frame), "ppm")


def bounded_memory():
    """400 MB pass, or come of a few small frames."""
    for kind in "ppm", "png":
        frame = encoded(Image.new("RGB", (1000, 1000)), kind)
        command = ["tbatch", "--format", "ppm", "-j2"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
            for _ in range(130):
                child.stdin.write(frame)
            child.stdin.flush()
            status = Path(f"/proc/{child.pid}/status").read_text()
        assert child.returncode == 0 and int(status.split("VmHWM:")[1].split()[0]) < 100_000, kind


def with_ffmpeg():
    source = "-f lavfi -i testsrc=size=98x54:rate=5:duration=1"
    raw = "-f rawvideo -pix_fmt rgb24 -"
    want = np.frombuffer(ffmpeg(f"{source} {raw}"), "u1").reshape(5, 54, 98, 3)
    for kind in "png", "ppm":
        frames = ffmpeg(f"{source} -f image2pipe -c:v {kind} -")
        tu.assert_records(read_all(frames), list(want))
        shown = process.run(["tshow", "--each", "--format", kind], frames).stdout
        assert ffmpeg(f"-f image2pipe -i - {raw}", shown) == want.tobytes()
    frames = read_all(ffmpeg(f"{source} -f image2pipe -q:v 1 -pix_fmt yuvj444p -"))
    assert np.abs(np.array(frames, int) - want).mean() < 3
    for name in "a.mp4", "a.mov", "a.avi", "a.mkv":
        ffmpeg(f"{source} -c:v mpeg4 {name}")
        for tool in "tinfo", "tread":
            tu.fails(1, "ffmpeg -i FILE", f"{tool} {name}")
    tu.fails(1, "drop the opacity", "tbatch --format jpg", np.zeros((2, 2, 4), "u1"))
    boxes = [np.tile([[9.0, 9, 40, 40]], (i % 2, 1)) for i in range(5)]
    records = [{"image": x, "boxes": b, "scores": b[:, 0]} for x, b in zip(want, boxes)]
    shown = tu.call("tshow --each --format jpg", *records).stdout
    back = np.frombuffer(ffmpeg(f"-f image2pipe -c:v mjpeg -i - {raw}", shown), "u1")
    assert [x.shape for x in read_all(shown)] == [(54, 98, 3)] * 5
    changes = np.abs(back.reshape(want.shape).astype(int) - want)[:, 20:40, 9].mean((1, 2))
    assert (changes > 40).tolist() == [False, True, False, True, False], changes
