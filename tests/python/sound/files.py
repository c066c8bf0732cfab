"""Sound files against Python's wave module, SciPy and sox."""

import io
import os
import pathlib
import struct
import subprocess
import warnings
import wave

import numpy as np
from scipy.io import wavfile

import tu
from file_bytes import saved
from format_io import assert_fields, noise, read, refuses_file, refuses_record, write

TONE = (np.sin(np.arange(12000)[:, None] * [0.3, 0.11]) * [0.8, 0.4]).astype("f4")


def shell(line, data=b""):
    done = subprocess.run(["bash", "-o", "pipefail", "-c", line], input=data, capture_output=True)
    assert done.returncode == 0, (line, done.stderr)
    return done.stdout


def by_sox(file, kind):
    """Its samples, filling 32 bits from the top."""
    return np.frombuffer(shell(f"sox -D -t {kind} - -t s32 -", file), "i4")


def pcm_file(size):
    """Two channels with values from all of the range, and the same filling 32 bits."""
    top = np.append(noise("i4", 996), np.int32([-(2**31), 2**31 - 1, 0, -1]))
    top &= np.int32(-1 << 32 - 8 * size)
    data = top.view("u1").reshape(-1, 4)[:, 4 - size:] ^ np.uint8(128 * (size == 1))
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, size, 16000, 0, "NONE", ""))
        writer.writeframes(data.tobytes())
    return file.getvalue(), top


def frames_of(file):
    with wave.open(io.BytesIO(file)) as reader:
        return reader.getparams()[:4], reader.readframes(10**6)


def round_trips():
    for size, dtype, form in (1, "u8", ""), (2, "i16", ""), (3, "i32", "24"), (4, "i32", ""):
        file, top = pcm_file(size)
        back = shell(f"tcast {dtype} --rescale --format wav{form}", file)
        assert frames_of(back) == frames_of(file), size
        tu.assert_same(by_sox(shell("tcast i32 --rescale --format wav", file), "wav"), top)
        if size < 4:
            flac = shell(f"tcast {dtype} --rescale --format flac", file)
            tu.assert_same(by_sox(flac, "flac"), top)
            assert shell("soxi -b -", flac) == b"%d\n" % (8 * size)
            theirs = shell("sox -D -t wav - a.flac; cat a.flac", file)
            want = {"x": np.float32(top.reshape(-1, 2) / 2**31), "rate": 16000}
            assert_fields(read(theirs), want)


def rounding_to_24_bits():
    sound = {"x": np.int32([127, 129, -127, -129, 2**31 - 1, -(2**31)]), "rate": 8000}
    for kind in "wav", "flac":
        got = by_sox(write(kind + "24", sound), kind)
        assert (got // 256).tolist() == [0, 1, 0, -1, 2**23 - 1, -(2**23)]
    refuses_record("flac", sound, "--format flac24")


def g711():
    """Every code, also where the header has no sizes."""
    for law, raw in ("ulaw", "ul"), ("alaw", "al"):
        want = by_sox(bytes(range(256)), f"{raw} -r 8000")
        line = f"sox -D -t {raw} -r 8000 - -t wav"
        for file in (shell(f"{line} {to}", bytes(range(256))) for to in ("-", "a.wav; cat a.wav")):
            assert_fields(read(file), {"x": np.float32(want / 2**31), "rate": 8000})
        back = shell(f"tcast i16 --rescale --format wav-{law}", file)
        tu.assert_same(by_sox(back, "wav"), want)
        ends = write(f"wav-{law}", {"x": np.int16([-32768, 32767]), "rate": 8000})
        assert by_sox(ends, "wav").tolist() == [want.min(), want.max()]


def ogg():
    sound = {"x": TONE, "rate": 16000}
    ours = write("ogg", sound)
    assert abs(by_sox(ours, "ogg").reshape(-1, 2) / 2**31 - TONE).mean() < 0.02
    theirs = shell("sox -t wav - -t ogg -", saved(wavfile.write, 16000, TONE))
    assert abs(read(theirs)["x"].ravel() - by_sox(theirs, "ogg") / 2**31).max() < 1e-4
    for kind in "ogg", "opus":
        file = write(kind, sound)
        assert file == write(kind, sound)
        assert read(file)["rate"] == 16000 and abs(read(file)["x"] - TONE).mean() < 0.02
        refuses_file(file * 2, "another Ogg follows")
    pages = ours.split(b"OggS")
    refuses_file(b"OggS".join(pages[:-1]), "cut short")
    refuses_file(b"OggS".join(pages[:1] + pages[1:2] + pages[3:]), "page is missing")
    refuses_file(ours[:-9] + bytes([ours[-9] ^ 1]) + ours[-8:], "damaged")
    refuses_record("ogg", {"x": TONE * 32767, "rate": 8000}, "from -1 to 1")
    refuses_record("ogg", {"x": TONE, "rate": 1000000}, "writing Ogg")
    refuses_record("ogg", {"x": TONE[:0], "rate": 8000}, "one sample")
    refuses_record("opus", {"x": TONE, "rate": 44100}, "sample rates")


def flac():
    samples = noise("i2", 9000)
    want = {"x": np.float32(samples / 2**15), "rate": 8000}
    file = write("flac", {"x": samples, "rate": 8000})
    piped = shell("sox -t s16 -r 8000 - -t flac - | cat", samples.tobytes())
    assert piped[22:26] == bytes(4), "the length is not in the header"
    for variant in file, piped, b"ID3\3\0\0\0\0\x08\0" + bytes(1024) + file:
        assert_fields(read(variant), want)
        for lost in 1, 2, 100, 5000:
            refuses_file(variant[:-lost], "cut short")
        refuses_file(variant[:-5000] + bytes(3) + variant[-4997:], "cut short")
    assert_fields(read(file + b"TAG" + bytes(125)), want)
    refuses_file(file[:file.rindex(b"\xff\xf8\x74")], "cut short")
    refuses_file(file * 2, "another FLAC follows")
    for count in 0, 300000:
        steady = read(write("flac", {"x": np.ones(count, "i2"), "rate": 8000}))
        tu.assert_same(steady["x"], np.full(count, 2**-15, "f4"))
    refuses_record("flac", want, "tcast i16 --rescale")


def no_silence_by_accident():
    sound = {"x": TONE, "rate": 8000}
    for cast in "i16", "i32 --round nearest", "u8 --saturate":
        tu.fails(1, "add --rescale", f"tcast {cast}", sound)
    tu.fails(1, "add --rescale", "tcast i32", {"x": noise("i2", 9), "rate": 8000})
    tu.assert_same(tu.one("tcast i16", {**sound, "x": TONE * 999})["x"], np.int16(TONE * 999))
    halved = tu.one("tcast u8 --rescale", TONE)
    refuses_record("wav", {"x": halved, "rate": 8000}, "set 'rate' before")
    refuses_record("wav", {**sound, "x": TONE[:500].T}, "channels last")
    beside = tu.one("tcast f32 --rescale -f image", {**sound, "image": np.uint8([[0, 255]])})
    assert beside["image"].tolist() == [[0, 1]]
    for name, shape, want in [("y", (16, 16), 64), ("x", (2, 4, 4, 3), 64), ("x", (20, 20, 20), 64),
                              ("y", (50, 2), 160), ("x", (50, 12), 160), ("x", (9, 2000, 2), 160)]:
        cast = tu.one(f"tcast u8 --rescale -f {name}", {**sound, name: np.full(shape, 0.25)})
        assert np.all(cast[name] == want), (name, shape)


def no_silence_by_rescaling():
    sound = {"x": TONE, "rate": 8000}
    halved = "tcast i16 --rescale | tmath 'x // 2' | tcast i16"
    tu.fails(1, "silent.*i64.*leave out --rescale", ["tpipe", halved + " --rescale"], sound)
    assert abs(tu.one(["tpipe", halved], sound)["x"] / 2**14 - TONE).max() < 1e-4
    for dtype in "u8", "i16":
        filtered = f"tcast {dtype} --rescale | tconv -w .5,.5 | tcast {dtype} --rescale"
        tu.fails(1, "far outside.*leave out --rescale", ["tpipe", filtered], sound)
        tu.run(["tpipe", filtered + " --saturate"], sound)
    tu.fails(1, "NaN", "tcast i16 --rescale", {**sound, "x": TONE * np.nan})
    assert tu.one("tcast i16 --rescale", {**sound, "x": TONE * 6})["x"].max() == 32767
    assert tu.one("tcast f32 --rescale", {**sound, "x": np.int64([2**62])})["x"] == 0.5


def flac_checksum():
    """Each frame is sound in itself, and the length is right."""
    file = shell("sox -t s16 -r 8000 - a.flac; cat a.flac", noise("i2", 20000).tobytes())
    header = file[file.index(b"\xff\xf8"):][:4]
    head, first, second, third, *rest = file.split(header)
    for frames in [first, third], [first, third, second], [first, second, second]:
        refuses_file(header.join([head, *frames, *rest]), "damaged")
    for count in 27, 28, 31, 32, 33:
        samples = noise("i2", count)
        file = shell("sox -t s16 -r 8000 - a.flac; cat a.flac", samples.tobytes())
        tu.assert_same(read(file)["x"], np.float32(samples / 2**15))
        refuses_file(file[:30] + bytes([file[30] ^ 1]) + file[31:], "MD5")


def mixed_depths():
    tops = []
    for size in 2, 4:
        file, top = pcm_file(size)
        pathlib.Path(f"{size}.wav").write_bytes(file)
        tops.append(top.reshape(-1, 2) / 2**31)
    (batch,) = tu.decode(shell("tbatch --size 3 2.wav 4.wav 2.wav"))
    tu.assert_same(batch["x"], np.stack(tops + tops[:1]))
    tu.fails(1, "f64 on f32; tcast", "tfield --stack 2.wav 4.wav")


def folders():
    sound = {"x": noise("i2", 40), "rate": 8000}
    for path in "d/cat/a.wav", "d/cat/b.FLAC", "d/dog/c.ogg", "d/dog/d.opus":
        os.makedirs(os.path.dirname(path), exist_ok=True)
        pathlib.Path(path).write_bytes(write(path.split(".")[1], sound))
    shell("tar cf d.tar -C d cat dog")
    for source in "d", "d.tar":
        records = tu.decode(shell(f"tread {source}"))
        assert [(len(r["x"]), r["rate"]) for r in records] == [(40, 8000)] * 4, source


def wav_file(data, bits, channels=1, order="<", extensible=False, claimed=None):
    frame = channels * bits // 8
    fmt = struct.pack(order + "HHIIHH", 0xFFFE if extensible else 1, channels, 8000, 0, frame, bits)
    if extensible:
        fmt += struct.pack(order + "HHII", 22, bits, 0, 1) + bytes(12)
    body = b"WAVEfmt " + struct.pack(order + "I", len(fmt)) + fmt
    body += b"LIST" + struct.pack(order + "I", 3) + b"odd\0"
    body += b"data" + struct.pack(order + "I", len(data) if claimed is None else claimed) + data
    size = struct.pack(order + "I", len(body) if claimed is None else claimed)
    return (b"RIFF" if order == "<" else b"RIFX") + size + body


def wav():
    warnings.simplefilter("error")
    for dtype, zero, scale in ("u1", 128, 2**7), ("i2", 0, 2**15), ("i4", 0, 2**31), ("f4", 0, 1):
        for shape in (7,), (5, 3), (0,):
            x = noise(dtype, shape)
            scaled = (x.astype(float) - zero) / scale
            want = {"x": scaled.astype("f8" if dtype == "i4" else "f4"), "rate": 22050}
            assert_fields(read(saved(wavfile.write, 22050, x)), want)
            rate, back = wavfile.read(io.BytesIO(write("wav", {"x": x, "rate": 22050.0})))
            assert rate == 22050
            tu.assert_same(back, x)
    assert not shell("sox -t wav - -n 2>&1", write("wav", {"x": TONE, "rate": 8000}))
    x = noise("f8", 5)
    tu.assert_same(read(write("wav", {"x": x, "rate": 1}))["x"], x)
    tu.assert_same(read(saved(wavfile.write, 1, noise("i8", 5)))["x"], noise("i8", 5) / 2.0**63)
    for program, want in ("rate = 16000", x), ("y = -x; rate = 16000", -x):
        done = tu.call(["tmath", program, "--format", "wav"], x)
        rate, back = wavfile.read(io.BytesIO(done.stdout))
        assert rate == 16000
        tu.assert_same(back, want, program)
    refuses_record("wav", x, "rate")
    refuses_record("wav", {"x": x, "rate": 0.5}, "rate")
    refuses_record("wav", {"x": noise("i8", 5), "rate": 8000}, "tcast i16")
    refuses_record("wav", {"x": np.zeros((2, 20000)), "rate": 8000}, "channels last")


def wav_variants():
    values = [-(2**23), -1, 5, 2**23 - 1]
    want = (np.array(values) / 2**23).astype("f4").reshape(2, 2)
    for order, name in ("<", "little"), (">", "big"):
        data = b"".join(value.to_bytes(3, name, signed=True) for value in values)
        for extensible in False, True:
            tu.assert_same(read(wav_file(data, 24, 2, order, extensible))["x"], want)
    for claimed in 0, 0xFFFFFFFF, 0x7FFFF000:
        tu.assert_same(read(wav_file(data, 24, 2, ">", claimed=claimed))["x"], want)
    chunks = wav_file(b"\0\x40", 16, claimed=0xFFFFFFFF)[12:] + b"LIST\0\0\0\0"
    rf64 = b"RF64\xff\xff\xff\xffWAVEds64" + struct.pack("<IQQQI", 28, 0, 2, 1, 0) + chunks
    for file in rf64, b"BW64" + rf64[4:], rf64[:20] + bytes(28) + chunks[:-8]:
        assert read(file)["x"].tolist() == [0.5]
    for count in 0, 3, 4:
        sound = {"x": noise("u1", count), "rate": 8000}
        for file in write("wav", sound), saved(wavfile.write, 8000, sound["x"]):
            refuses_file(file * 2, "another WAV follows")
    refuses_file(wav_file(data, 16)[:-2], "cut short")
    refuses_file(wav_file(data, 16, channels=0), "frame")
    refuses_file(wav_file(data, 16).replace(b"\x10\0\0\0\1\0", b"\x10\0\0\0\x55\0"), "0x55")
