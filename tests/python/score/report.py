"""The page of --report, as Chromium shows it."""

import base64
import io
import os
import re
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from PIL import Image

import process
import tu

HOSTILE = ['</title></svg><script>document.write("x")</script>', '"><img src=x.png> &amp; \'',
           "<!-- \x1b猫"]


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def all(self, *tags):
        for child in self.children:
            if isinstance(child, Element):
                yield from [child] * (child.tag in tags or not tags)
                yield from child.all(*tags)

    def text(self):
        return "".join(c if isinstance(c, str) else c.text() for c in self.children).strip()

    def section(self, name):
        return next(s for s in self.all("section") if s.attributes["id"] == name)

    def rows(self):
        table = next(self.all("table"))
        return [[cell.text() for cell in row.all("th", "td")] for row in table.all("tr")]


class Document(HTMLParser):
    """For what a browser has written out, in which every element is closed."""

    def __init__(self, text):
        super().__init__()
        self.open = [Element("", [])]
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(Element(tag, attributes))
        if tag not in ("meta", "br", "img", "input"):
            self.open.append(self.open[-1].children[-1])

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def chromium(folder, *options):
    """It resolves no host. Its sandbox does not start as root or in most containers."""
    here = Path.cwd()
    done = subprocess.run(
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
         "--disable-background-networking", "--disable-component-update", "--no-first-run",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--hide-scrollbars",
         f"--user-data-dir={here}/profile", *options, (here / folder / "index.html").as_uri()],
        capture_output=True, timeout=process.PATIENCE, env={**os.environ, "HOME": str(here)})
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def thumbnails(folder):
    found = re.findall('"data:image/jpeg;base64,([^"]*)"', Path(folder, "index.html").read_text())
    files = [io.BytesIO(base64.b64decode(text, validate=True)) for text in found]
    return [np.asarray(Image.open(file)) for file in files]


def small_case(names):
    """Of three pictures, one is right, one has a miss, and one has every kind of mistake."""
    boxes = np.array([[40, 40, 200, 160], [240, 40, 360, 160], [40, 180, 160, 260.]])
    picture = np.full((300, 400, 3), (0, 0, 200), "u1")
    truth = [{"key": key, "image": picture, "boxes": boxes, "labels": [0, 1, 2], "classes": names}
             for key in ("good", "poor", names[0])]
    found = [{"boxes": boxes, "labels": [0, 1, 2], "scores": [.9, .8, .5]},
             {"boxes": boxes[[0, 1, 1]], "labels": [0, 1, 1], "scores": [.9, .8, .1]},
             {"boxes": [*boxes[:2], [200, 190, 380, 280]], "labels": [0, 2, 1], "scores": [.7] * 3}]
    return truth, [{"key": t["key"], **f} for t, f in zip(truth, found)]


def in_browser():
    truth, found = small_case(HOSTILE)
    tu.save("<b>.npys", *truth)
    got = tu.one("tbox eval --truth <b>.npys --report out/deep", *found)
    assert os.listdir("out/deep") == ["index.html"]
    text = chromium("out/deep", "--dump-dom", "--screenshot=page.png", "--window-size=1200,2400")
    page = Document(text).open[0]
    assert not list(page.all("script", "link", "iframe", "object", "a", "b"))
    addresses = [v for e in page.all() for k, v in e.attributes.items() if k in ("src", "href")]
    assert len(addresses) == 2 and all(a.startswith("data:image/jpeg") for a in addresses)
    assert "url(" not in text and "@import" not in text and "\x1b" not in text

    names = [name.replace("\x1b", "?") for name in HOSTILE]
    rows = page.section("classes").rows()
    assert [row[:3] for row in rows[1:]] == [
        [name, count, f"{ap:.3f}"]
        for name, count, ap in zip([*names, "all"], "3339", [*got["class_ap"], got["ap"]])]
    assert rows[-1][5:8] == ["0.750", "0.667", "0.500"]
    assert [row[1:] for row in page.section("confusion").rows()[1:]] == [
        ["3", "", "", ""], ["", "2", "1", ""], ["", "", "1", "2"], ["", "1", "", ""]]
    assert len(list(page.section("curves").all("svg"))) == 3
    figures = list(page.section("pictures").all("figure"))
    assert [next(figure.all("bdi")).text() for figure in figures] == [names[0], "poor"]
    assert sorted(path.attributes["class"] for path in figures[0].all("path")) == [
        "confused", "confused", "false", "missed", "right", "right"]

    # The false box must lie on the first picture where it was detected.
    pixels = np.asarray(Image.open("page.png").convert("RGB")).astype(int)
    ys, xs = np.nonzero(np.abs(pixels - (0, 0, 200)).max(2) < 8)
    top, left, height = ys.min(), xs.min(), np.ptp(ys) + 1
    picture = pixels[top:top + height, left:left + height * 4 // 3]
    red = np.abs(picture - (255, 90, 79)).max(2) < 70
    xs, ys = (np.flatnonzero(red.sum(axis) > height * 0.24) for axis in (0, 1))
    np.testing.assert_allclose(np.array([xs.min(), ys.min(), xs.max(), ys.max()]) * 300 / height,
                               [200, 190, 380, 280], atol=3)


def finds_pictures():
    truth, found = small_case(["a", "b", "c"])
    for kind, path in ("coco", "coco"), ("yolo", "yolo"), ("tar", "set.tar"):
        tu.run(f"twrite {kind} {path}", *truth)
    tu.save("found.npys", *found)
    tu.save("pictured.npys", *({**f, "image": t["image"] / 255} for t, f in zip(truth, found)))
    tu.save("padded.npys", *({**f, "image": np.zeros((64, 64, 3), "u1")} for f in found))
    process.shell("""tread --no-images yolo -o paths.npys
        tfield --drop path paths.npys -o bare.npys
        cp coco/annotations.json moved.json""")
    cases = {"coco found.npys": 2, "coco/annotations.json found.npys": 2, "yolo found.npys": 2,
             "set.tar found.npys": 2, "paths.npys found.npys": 2, "bare.npys pictured.npys": 2,
             "bare.npys found.npys --images coco/images": 2, "bare.npys found.npys": 0,
             "moved.json found.npys --images coco/images": 2, "moved.json found.npys": 0,
             "bare.npys padded.npys": 0}
    for call, count in cases.items():
        tu.one(f"tbox eval --report out --truth {call}")
        pictures = thumbnails("out")
        assert len(pictures) == count, call
        assert all(np.abs(p.astype(int) - (0, 0, 200)).max() < 4 for p in pictures), call
        assert Path("out/index.html").read_text().count('<rect class="blank"') == 2 - count, call
    os.truncate("coco/images/poor.jpg", 900)
    tu.one("tbox eval --report out --truth coco found.npys")
    assert len(thumbnails("out")) == 1


def many_classes():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 500, (30, 400, 2))
    boxes, labels = np.dstack([corners, corners + 60]), rng.integers(0, 1200, (30, 400))
    names = [f"class {i}" for i in range(1200)]
    tu.save("truth.npys", *({"boxes": b, "labels": k, "classes": names}
                            for b, k in zip(boxes, labels)))
    guesses = np.where(rng.random(labels.shape) < 0.3, (labels + 1) % 1200, labels)
    tu.save("found.npys", *({"boxes": b + rng.normal(0, 3, b.shape), "labels": k,
                             "scores": rng.random(400)} for b, k in zip(boxes, guesses)))
    pages = set()
    for threads in 1, 3:
        got = tu.one(f"tbox eval --truth truth.npys found.npys --report out -j{threads}")
        pages.add(Path("out/index.html").read_bytes())
    assert len(pages) == 1 and len(pages.pop()) < 1.5e6
    page = Document(chromium("out", "--dump-dom")).open[0]
    rows = page.section("classes").rows()[1:-1]
    assert sorted(row[0] for row in rows) == sorted(names)
    assert [row[2] for row in rows] == sorted(row[2] for row in rows)
    counts = np.array([[int(cell.replace(",", "") or 0) for cell in row[1:]]
                       for row in page.section("confusion").rows()[1:]])
    assert counts.shape == (22, 22)
    mistaken = counts[:-1].sum() - counts.diagonal()[:20].sum()
    assert mistaken == round(got["count"] * (1 - got["best_recall"]))
    assert len(list(page.section("pictures").all("figure"))) == 24


def other_kinds():
    """Their own shapes are drawn: here a diamond in a picture that the frame shows at its size."""
    diamond = np.array([[[200, 50], [300, 150], [200, 250], [100, 150.]]])
    truth = {"key": "a", "size": [300, 400], "box_polygons": diamond, "keypoints": diamond}
    tu.save("truth.npys", truth)
    found = {"key": "a", "box_polygons": diamond / 4, "keypoints": diamond / 4, "scores": [.5]}
    for options, drawn in [("obb", "M200.0,50.0 300.0,150.0 200.0,250.0 100.0,150.0Z"),
                           ("keypoints --sigmas .1", "M50.0,12.5h.1M75.0,37.5h.1"),
                           ("segm", r'class="missed" d="M(\d+\.0,\d+\.0 ){50}')]:
        tu.one(f"tbox eval --truth truth.npys --report out --kind {options}", found)
        assert re.search(drawn, Path("out/index.html").read_text()), options


def whole_or_not_at_all():
    truth, found = small_case(["a", "b", "c"])
    tu.save("truth.npys", *truth)
    call = "tbox eval --truth truth.npys --report"
    tu.fails(1, "no image", f"{call} new", *found, {**found[0], "key": "stray"})
    assert os.listdir() == ["truth.npys"]
    tu.fails(2, "takes a folder", f"{call} truth.npys")
    tu.one(f"{call} old")
    before = Path("old/index.html").read_bytes()
    done = process.run(f"{call} old".split(), tu.encode(found), file_limit=12000)
    assert done.returncode == 1 and b"index.html" in done.stderr, done.stderr
    assert os.listdir("old") == ["index.html"] and Path("old/index.html").read_bytes() == before


def pictures_are_not_held():
    tu.save("one.npy", {"image": np.zeros((1000, 1000, 3), "u1"), "boxes": [[1, 1, 90, 90]]})
    tu.save("found.npys", *[{"boxes": [[5, 5, 9, 9, 1]]}] * 100)
    assert process.peak_memory("""for i in {1..100}; do cat one.npy; done |
        tbox eval --truth - found.npys --report out -o scores.npz""") < 150e6
    assert [picture.shape for picture in thumbnails("out")] == [(512, 512, 3)] * 24
