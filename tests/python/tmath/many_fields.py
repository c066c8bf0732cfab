"""Records with more fields than are searched one by one, or than files may be open."""

import numpy as np

import tu


def each_by_itself():
    fields = {f"f{i}": np.float32([[i, 0, i + i % 2, 1]]) for i in range(1500)}
    got = tu.one("tmath -f '*' 'x + f1'", fields)
    tu.assert_records([got], [{name: x + fields["f1"] for name, x in fields.items()}])
    got = tu.one("tbox filter --nonempty -f '*'", fields)
    assert [len(x) for x in got.values()] == [0, 1] * 750
    tu.save("many.npys", fields, fields)
    tu.run(["bash", "-c", "ulimit -n 256; tfield many.npys --stack -o stack.npz"])
    want = {name: np.stack([x, x]) for name, x in fields.items()}
    tu.assert_records([dict(np.load("stack.npz"))], [want])
