import base64
import json
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorio as tio
from tensorio.display import picture
from tests import reference, strategies
from tests.conftest import ROOT
from tests.display.drawings import HOSTILE, SVG, cells, words

CLOUD = tio.tidl.spec(name="cloud", width=400, height=100, dtype="int16", pad_left=1, pad_top=1, pad_bottom=1)


def test_the_readme_picture_is_current():
    drawn = picture(CLOUD, fields="x y z r").svg
    assert (ROOT / "docs" / "buffer.svg").read_text("utf-8") == drawn, "save it again as docs/pictures.md does"


@pytest.mark.parametrize(
    ("subject", "labels"),
    [
        (CLOUD, "padL 1|padR 0|padT 1|padB 1|401 elements = 802 bytes|offset 804 bytes|H=802, W=2|[401, 102, 1]"),
        (
            tio.tidl.spec(width=224, height=224, channels=3, dtype="uint8", pad_left=1, pad_top=1, channel_pitch=50852),
            "padB 2|channelPitch: 50852 elements|byte 101704|offset 226 bytes|differs from the mapped stride[2]",
        ),
        (
            tio.tidl.spec(width=5, height=1, dtype="int8", pad_left=2, pad_top=3, pad_right=4, pad_bottom=6).layout,
            "padL 2|padT 3|padR 4|padB 6|line pitch: 11 elements|channelPitch: 110 elements",
        ),
        (
            tio.tidl.spec(width=1, height=1, channels=3, dtype="int8", pad_left=2, pad_top=1, pad_channels=1),
            "padL 2|padT 1|padR 0|padB 0|line pitch: 3 elements|channelPitch: 6 elements|spare",
        ),
        (tio.tidl.spec(width=5, height=4, channels=3, dtype="int8", layout="NHWC"), "height 4|line pitch: 15 elements"),
        (tio.Layout((2, 3), "int8", strides=(4, 1)), "padR 1|line pitch: 4 elements|4 for axis 0"),
        (tio.Layout.blocked((1, 17, 5, 4), "int8", axes="NCHW", axis="C", size=8), "block of 8|c8-c15|byte 320"),
        (tio.openvx.map_patch((401, 102, 3), "int16", (1, 2, 1)), "start[1] 2|stride[1]=802|offset 83410 bytes"),
        (tio.openvx.map_patch((9,), "int16", (2,), (5,)), "end[0] 5|offset 4 bytes"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_labels(subject, labels):
    assert [label for label in labels.split("|") if label not in words(subject._repr_svg_())] == []
    assert subject._repr_svg_() in subject._repr_html_()


@given(strategies.layouts(), st.sampled_from([None, "NCHW", "NHWC", "CWHN"]), st.data())
def test_cells_are_where_numpy_puts_them(layout, axes, data):
    if axes and layout.shape:
        layout = layout.replace(axes=("ABDE" + axes)[-len(layout.shape) :])
    element = tuple(data.draw(st.integers(0, length - 1)) for length in layout.shape)
    places = np.asarray(reference.slots(layout)) * layout.dtype.itemsize
    svg = picture(layout, np.random.default_rng(0).bytes(layout.nbytes), element=element).svg
    drawn, height = cells(svg), float(ElementTree.fromstring(svg).get("height"))
    assert drawn[places[element]][0] == f"element {element}"
    for byte, (tip, box) in drawn.items():
        found = np.argwhere(places == byte).tolist()
        assert tip == (f"element {tuple(found[0])}" if found else "padding")
        assert float(box["width"]) > 18 and float(box["x"]) < 700 and float(box["y"]) < height


def test_a_patch_holds_just_its_elements():
    drawn = cells(picture(tio.openvx.map_patch((5, 4), "int16", (1, 2), (3, 4))).svg)
    inside = {byte: tip for byte, (tip, _) in drawn.items() if tip != "outside the patch"}
    assert inside == {2 * x + 10 * y: f"element {x, y}" for x in (1, 2) for y in (2, 3)}


@pytest.mark.parametrize("shape", [(64, 496, 432), (10**4, 10**5, 10**5)])
def test_a_large_tensor_gives_a_small_picture(shape):
    assert len(picture(tio.Layout(shape, "int8", axes="CHW", align={"H": 64})).svg) < 40_000


@pytest.mark.parametrize("spec", [CLOUD, tio.tidl.spec(width=4, height=2, channels=3, dtype="int8", layout="NHWC")])
def test_fields_are_where_points_pack_puts_them(spec):
    names = "xyzr"[: spec.shape[3] if spec.layout.axes == "NHWC" else 4]
    numbers = np.arange(min(spec.layout.size, 30000), dtype=np.float32).reshape(-1, len(names))
    buffer, colours = tio.points.pack(spec, numbers), {}
    for byte, (tip, box) in cells(picture(spec, fields=list(names)).svg).items():
        if (found := re.search(r"(\w) of point (\d+)", tip)) and int(found[2]) < len(numbers):
            assert buffer[byte // buffer.itemsize] == numbers[int(found[2]), names.index(found[1])]
            assert colours.setdefault(found[1], box["fill"]) == box["fill"]
    assert len(set(colours.values())) == len(names)


def first_image(svg):
    """Grey and alpha."""
    png = base64.b64decode(ElementTree.fromstring(svg).find(f"{SVG}image").get("href").partition(",")[2])
    width, height = np.frombuffer(png[16:24], ">u4")
    rows = np.frombuffer(zlib.decompress(png[png.index(b"IDAT") + 4 :]), np.uint8).reshape(height, -1)
    return rows[:, 1:].reshape(height, width, 2).transpose(2, 0, 1)


def test_a_wrong_pitch_is_a_shear():
    post = np.zeros((20, 30), np.float32)
    post[:, 4] = 9
    padded, dense = (tio.tidl.spec(width=30, height=20, dtype="int16", pad_right=pad) for pad in (1, 0))
    assert first_image(picture(padded, padded.pack(post)).svg)[0].argmax(1).tolist() == [4] * 20
    sheared = picture(dense, padded.pack(post)).svg
    assert first_image(sheared)[0].argmax(1).tolist() == list(range(4, 24))
    assert "The buffer has 1240 bytes, but the layout describes 1200" in words(sheared)
    assert first_image(picture(dense, bytes(600)).svg)[1].all(1).tolist() == [True] * 10 + [False] * 10


def test_a_measurement_shows_each_field():
    cloud = np.float32([[1, 0, 0, 0], [2, 0, 0, 0], [3, 500, 0, 0], [4, 0, 0, 0]])
    measurement = tio.points.measure(tio.tidl.spec(width=16, height=1, dtype="int8"), cloud)
    shown = words(measurement._repr_svg_())
    assert "x codes used: 4 max error 0 0% (0) y codes used: 2 max error 373 25% (1)" in shown
    assert "max error" in str(measurement)


def test_many_channels_and_tensors_are_cut_short_and_say_so():
    wide = tio.TensorSpec(tio.Layout((100, 1), "int8", axes="CW"))
    shown = words(picture(wide.measure(np.float32([0] * 99 + [500]))).svg)
    assert "16 most clipped of 100" in shown and "99 codes used: 1 max error 373" in shown
    assert "8 more tensors" in words(picture(tio.Model([wide] * 40)).svg)


def test_names_stay_text():
    spec = CLOUD.replace(name=HOSTILE + "\0\ud800", encoding=tio.Encoding.unknown(HOSTILE), vendor={HOSTILE: HOSTILE})
    model = tio.Model([spec], [spec])
    for markup in (spec._repr_html_(), model._repr_html_(), picture(model, fields=[HOSTILE] * 4).svg):
        tree = ElementTree.fromstring(markup.replace("<details open>", "<details>").encode())
        assert not [node for node in tree.iter() if re.search("script|img", node.tag)]
        assert HOSTILE in "".join(tree.itertext())
    assert "\0" not in str(spec) + str(model)


def test_a_terminal_gets_tables_and_repr_stays_short():
    assert re.search(r"name +cloud\nshape +\(1, 1, 100, 400\) NCHW, int16", str(CLOUD))
    assert str(tio.Model([CLOUD])).startswith("input 0: cloud")
    assert "strides [2, 802] bytes, offset 0" in str(tio.openvx.map_patch((401, 102), "int16"))
    shown, _ = pytest.importorskip("IPython.core.formatters").DisplayFormatter().format(CLOUD)
    assert shown.keys() == {"text/plain", "text/html", "image/svg+xml"}
    assert shown["text/plain"] == str(CLOUD) and repr(CLOUD).startswith("TensorSpec(")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([np.zeros(3)], {}, "found ndarray"),
        ([CLOUD, b""], {}, "not one whole element"),
        ([CLOUD, np.zeros(8, np.float32)], {}, "must hold int16 or bytes"),
        ([CLOUD, "dump.bin"], {}, "found str"),
        ([CLOUD], {"fields": 3}, "the cloud has 3 fields"),
        ([CLOUD], {"fields": 10**12}, "1 to 4096 fields"),
        ([CLOUD], {"element": (0, 0, 100, 0)}, "outside shape"),
        ([tio.Model([CLOUD]), b"ab"], {}, "one layout or spec"),
    ],
)
def test_mistakes(arguments, options, message):
    with pytest.raises(tio.TensorIOError, match=message):
        picture(*arguments, **options)


def test_show_writes_the_same_picture(cli):
    model = tio.Model([CLOUD], [CLOUD.replace(name="out")])
    model.save("model.svg")
    cli("show model.svg --picture out.svg")
    assert Path("out.svg").read_text("utf-8") == model._repr_svg_()
    assert json.loads(cli("show model.svg --picture out.svg --fields x,y,z,r --json"))["inputs"]
    assert "r of point 0" in Path("out.svg").read_text("utf-8")
    assert "would overwrite the input" in cli("show model.svg --picture model.svg", status=2)
    assert "ends in .svg" in cli("show model.svg --picture out.png", status=2)
    assert "add --picture" in cli("show model.svg --fields x", status=2)


def test_real_tensors_show_their_stored_pads(real):
    specs = [spec for file in real.glob("tidl/*/*_io_1.bin") for spec in tio.load(file).tensors]
    assert specs
    for spec in specs:
        shown = words(picture(spec).svg)
        for name in ("padL", "padT", "padR", "padB"):
            assert f"{name} {spec.vendor[name]} " in shown
        assert spec.layout.axes == "NHWC" or f"channelPitch: {spec.vendor['channelPitch']} element" in shown
