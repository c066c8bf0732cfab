"""The manual's audit, on a small dataset before and after a leak."""

import shutil
from pathlib import Path

from PIL import Image, ImageOps

from recipes.page import recipe


@recipe("Audit a dataset in CI")
def audit_in_ci(run):
    for part in "train", "val":
        Path("dataset", part, "thing").mkdir(parents=True)
    shutil.copy("photos/cat.png", "dataset/train/thing")
    shutil.copy("photos/rocket.jpg", "dataset/val/thing")
    run()
    assert Path("audit.txt").read_text().endswith("\nno findings\n")
    ImageOps.mirror(Image.open("photos/cat.png")).reduce(2).save("dataset/val/thing/tac.jpg")
    run(status=1)
    assert Path("audit.txt").read_text().endswith(
        "    train/thing/cat\n    val/thing/tac\n\n1 finding: 1 leak\n")
