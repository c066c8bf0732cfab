"""What becomes of files that are replaced or damaged."""

import gzip
import os
import struct
from pathlib import Path

import numpy as np

import tu

ACCESS = "system.posix_acl_access"


def give_acl(path, kind):
    """The owner and one named user may read and write; the group may not."""
    owner, user, group, mask, other, nobody = 1, 2, 4, 16, 32, 2**32 - 1
    entries = [(owner, 6, nobody), (user, 6, os.getuid()), (group, 0, nobody)]
    entries += [(mask, 6, nobody), (other, 0, nobody)]
    if kind == "default":
        entries[:2] = (owner, 7, nobody), (user, 7, os.getuid())
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(path, f"system.posix_acl_{kind}", acl)
    return acl


def acl_is_kept():
    for name in "with.npy", "without.npy":
        np.save(name, [1])
    acl = give_acl("with.npy", "access")
    os.removexattr("without.npy", ACCESS)
    os.chmod("without.npy", 0o640)
    for name, mode in ("with.npy", 0o660), ("without.npy", 0o640):
        tu.run(f"tcast f32 {name} -o {name}")
        tu.assert_same(np.load(name), np.float32([1]))
        assert os.stat(name).st_mode & 0o777 == mode
    assert os.getxattr("with.npy", ACCESS) == acl
    assert ACCESS not in os.listxattr("without.npy")


def damaged_gzip():
    record = np.zeros(200_000, "u1")
    plain = tu.encode([record])

    def packed(count, changed=None):
        data = bytearray(gzip.compress(plain * count, 0))
        if changed is not None:
            data[changed] ^= 77
        return bytes(data)

    second_header = packed(3).index(b"NUMPY", 100)
    call = "tcast u8 --skip-bad in.gz -o out.npys"
    for data in packed(2, 1000), packed(3, second_header), packed(1) + packed(2, 1000):
        Path("in.gz").write_bytes(data)
        tu.fails(1, r"^tcast: in.gz: damaged gzip data: .* may be wrong$", call)
        assert not os.path.exists("out.npys")
    for data, sound, why in [
        (packed(1, 1000), 0, "damaged"),
        (packed(2) + packed(1, 1000), 2, "record 2: .*damaged"),
        (packed(2)[:-1000], 1, "cut short"),
        (gzip.compress(plain + b"x" * 200_000), 1, "other data follows"),
    ]:
        Path("in.gz").write_bytes(data)
        tu.fails(3, why, call)
        tu.assert_records(tu.load("out.npys"), [record] * sound)


def pattern_over_input():
    rows = list(np.arange(8).reshape(4, 2))
    tu.save("a.npys", *rows)
    tu.save("b.npys", *rows)
    tu.save("c.npys", np.stack(rows))
    tu.save("d.npys", {"key": "d", "x": [1]}, {"key": "e", "x": [-1]})
    before = {path: path.read_bytes() for path in Path().glob("*.npys")}
    for call, why in [
        ("tcast f32 a.npys", "earlier record"),
        ("tcast f32 a.npys --skip-bad", "earlier record"),
        ("tbatch --split c.npys", "earlier record"),
        ("tbatch --shuffle 8 --seed 1 a.npys b.npys", "earlier record"),
        ("tcast u8 d.npys", "-1"),
    ]:
        for threads in 1, 3:
            tu.fails(1, why, f"{call} -j {threads} -o {{key}}.npys")
            assert {path: path.read_bytes() for path in Path().glob("*.npys")} == before, call
    tu.run("tbatch --size 4 a.npys b.npys -o {key}.npys")
    tu.run("tcast f32 a.npys c.npys -o {key}.npys")
    for name, dtype in ("a", "f4"), ("b", "i8"), ("c", "f4"):
        tu.assert_records(tu.load(f"{name}.npys"), [np.stack(rows).astype(dtype)])


def pattern_over_many_inputs():
    names = [f"{n}.npy" for n in range(40)]
    for name in names:
        np.save(name, [1])
    Path("bad.npy").write_bytes(b"\x93NUMPY")
    for call, status, want in [
        ("tbatch --size 1 {}", 0, np.int64([[1]])),
        ("tcast f32 {} bad.npy", 1, np.int64([[1]])),
    ]:
        line = f"ulimit -Sn 20; exec {call.format(' '.join(names))} -o {{key}}.npy"
        assert tu.call(["bash", "-c", line]).returncode == status, call
        for name in names:
            tu.assert_same(np.load(name), want, call)
