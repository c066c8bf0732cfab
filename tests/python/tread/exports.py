"""tread on the files that labelling tools export in their own formats."""

import itertools
import json

import numpy as np

import tu
from dataset_files import PIXELS, PNG, has, put, says


def close(got, want):
    np.testing.assert_allclose(got, want, atol=1e-5)


def region(name, control="label", **value):
    return dict(id=name, from_name=control, original_width=40, original_height=20, value=value)


def task(address, *results, **annotation):
    return dict(annotations=[dict(annotation, result=results)], data=dict(image=address))


def label_studio():
    put("d/images/a b.png", PNG)
    put("d/images/c.png", PNG)
    place = dict(x=50, y=25, width=25, height=20)
    first = task(
        "/data/upload/1/0a1b2c3d-a%20b.png",
        region("1", **place, rotation=0, rectanglelabels=["dog"]),
        region("2", **place, rotation=90, rectanglelabels=["cat"]),
        region("1", "mood", **place, choices=["calm"]),
        region("3", points=[[10, 10], [50, 10], [50, 60]], polygonlabels=["cat"]),
        region("4", "light", choices=["day"]))
    put("d/project-1.json", json.dumps([first, task("/data/local-files/?d=pets/c.png")]))
    a, c = tu.run("tread d --masks")
    has(a, key=b"a b", image=PIXELS.tolist(), labels=[1, 0, 0], classes=[b"cat", b"dog"])
    has(a, box_attributes=[b'{"mood":["calm"]}', b"", b""], image_attributes=b'{"tags":["day"]}')
    close(a["boxes"], [[20, 5, 30, 9], [16, 5, 20, 15], [4, 2, 20, 12]])
    close(a["box_polygons"][1], [[20, 5], [20, 15], [16, 15], [16, 5]])
    assert a["masks"][:2].sum((1, 2)).tolist() == [40, 40]
    has(c, key=b"c", boxes=[])
    put("d/project-1.json", json.dumps([task("c.png", region("1", choices=["owl"]))]))
    has(tu.one("tread d/project-1.json"), label=0, classes=[b"owl"])
    tasks = [task("c.png", region("1", choices=names)) for names in (["owl", "bat"], ["owl"])]
    put("d/project-1.json", json.dumps(tasks))
    assert [r["label"].tolist() for r in tu.run("tread d")] == [[1, 1], [0, 1]]
    twice = task("c.png")
    twice["annotations"] *= 2
    for bad, cause in (
        (task("c.png", was_cancelled=True), "nobody has annotated"),
        (twice, "several annotations"),
        (task("c.png", region("1", x=1, y=1, width=1, keypointlabels=["eye"])), "as COCO"),
        (dict(image="c.png", annotator=1, annotation_id=1), "JSON-MIN"),
    ):
        put("d/project-1.json", json.dumps([bad]))
        says("tread d", 1, cause)


def cvat():
    def export(*elements):
        labels = "".join(f"<label><name>{name}</name></label>" for name in ("dog", "eel", "cat"))
        meta = f"<meta><project><labels>{labels}</labels></project></meta>"
        put("d/annotations.xml", "<annotations>\n<version>1.1</version>\n"
            f"{meta}{''.join(elements)}</annotations>")

    def image(subset, *figures):
        start = f'<image name="a.png" subset="{subset}" width="40" height="20">'
        return start + "".join(figures) + "</image>"

    mask = np.zeros((20, 40), np.uint8)
    mask[14:, 3:9] = PIXELS[:6, :6, 0] % 2
    mask[14, 3] = 1
    runs = [0] + [len(list(run)) for _, run in itertools.groupby(mask[14:, 3:9].ravel())]
    put("d/images/Train/a.png", PNG)
    put("d/images/Test/a.png", PNG)
    box = 'xtl="20" ytl="8" xbr="30" ybr="12"'
    export(image(
        "Train",
        f'<box label="cat" occluded="1" {box}><attribute name="age">007</attribute></box>',
        f'<box label="dog" occluded="0" {box} rotation="90"/>',
        '<polygon label="cat" points="1.5,2;9,2;9,7"/>',
        f'<mask label="dog" rle="{str(runs)[1:-1]}" left="3" top="14" width="6" height="6"/>',
    ), image("Test"))
    a, empty = tu.run("tread d --masks")
    has(a, key=b"Train/a", split=b"Train", labels=[2, 0, 2, 0], classes=[b"dog", b"eel", b"cat"])
    assert json.loads(a["box_attributes"][0]) == dict(attributes=dict(occluded=True, age="007"))
    close(a["boxes"], [[20, 8, 30, 12], [23, 5, 27, 15], [1.5, 2, 9, 7], [3, 14, 9, 20]])
    close(a["box_polygons"][1, 0], [27, 5])
    tu.assert_same(a["masks"][3], mask)
    has(empty, boxes=[])
    has(tu.one("tread d/annotations.xml --split Test"), key=b"a", image=PIXELS.tolist())
    tu.run("tpipe 'tread d --split Train | twrite tar d.tar'")
    tu.assert_same(tu.one("tread d.tar --masks")["masks"], a["masks"])
    export(image("Test", '<tag label="eel"/>'))
    has(tu.one("tread d"), label=1)
    export(image("Test", '<tag label="cat"/><tag label="dog"/>'), image("Train"))
    assert [r["label"].tolist() for r in tu.run("tread d")] == [[1, 0, 1], [0, 0, 0]]
    corner = 'left="0" top="0"'
    for element, cause in (
        (image("Test", '<polyline label="eel" points="1,2;3,4"/>'), "not polyline"),
        (image("Test", f'<mask label="eel" rle="1" {corner} width="2" height="1"/>'), "runs"),
        ('<track id="0" label="eel"/>', "CVAT for images"),
    ):
        export(element)
        says("tread d", 1, cause)
