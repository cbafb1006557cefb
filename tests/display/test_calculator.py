import html
import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorio as tio
from tests import strategies
from tests.board.tools import STRICT, run, tool
from tests.conftest import ROOT
from tests.display.drawings import HOSTILE

pytest.importorskip("ipywidgets", reason="needs the extra notebook")


def enter(calculator, **entries):
    for key, value in entries.items():
        calculator.controls[key].value = value
    return calculator


def shown(calculator, pane):
    return html.unescape(re.sub("<[^>]*>", " ", calculator.panes[pane].value)).strip()


def copied_python(calculator, **names):
    exec(shown(calculator, "python"), names)
    return names


def test_the_numbers_follow_the_controls():
    calculator = tio.calculator()
    assert "dims [401, 102, 1]" in shown(calculator, "mapping")
    enter(calculator, fields="", width=224, height=224, channels=3, dtype="uint8", pad_bottom="", channel_pitch="50852")
    enter(calculator, in_mean="128", in_scale="0.5, 1, 2", element="(0, 1, 0, 0)", byte="225", start="1 1 1")
    for pane, text in {
        "numbers": "[-64, -128, -256] to [63.5, 127, 254] in steps of [0.5, 1, 2]",
        "mapping": "strides [1, 225, 51075] bytes, offset 51301",
        "address": "byte 51078",
        "occupant": "is padding",
        "picture": "153225 bytes",
        "config": "inMean = 128 128 128\ninScale = 0.5 1 2",
    }.items():
        assert text in shown(calculator, pane)
    assert calculator.spec.encoding == tio.Encoding.tidl(in_mean=128, in_scale=[0.5, 1, 2], axis="C")


@pytest.mark.parametrize(
    ("key", "value", "pane", "message"),
    [
        ("width", 0, "error", "width must be at least 1"),
        ("channel_pitch", "5", "error", "the planes would overlap"),
        ("channel_pitch", "50,852", "error", "is one number"),
        ("in_scale", "0", "error", "step"),
        ("in_scale", HOSTILE, "error", "must be numbers"),
        ("zero_point", "1.5", "error", "whole numbers"),
        ("element", "0 0 0 400", "address", "outside shape"),
        ("byte", "99999", "occupant", "bytes 0 to 81803"),
        ("end", "402 1 1", "mapping", "out of bounds"),
        ("fields", "x y z", "fields", "3 fields"),
    ],
)
def test_an_impossible_value_shows_its_message_until_it_is_mended(key, value, pane, message):
    calculator = tio.calculator()
    before, good = {name: shown(calculator, name) for name in calculator.panes}, calculator.controls[key].value
    assert message in shown(enter(calculator, **{key: value}), pane)
    assert "<script" not in calculator.panes[pane].value
    assert bool(shown(calculator, "picture")) == (pane != "error")
    if pane == "error":
        with pytest.raises(tio.TensorIOError, match=message):
            _ = calculator.spec
    enter(calculator, **{key: good})
    assert before == {name: shown(calculator, name) for name in calculator.panes}


@settings(max_examples=25)
@given(strategies.specs())
def test_any_spec_comes_back_from_the_controls_and_from_the_python(spec):
    calculator = tio.calculator(spec := spec.replace(name=HOSTILE))
    assert calculator.spec == spec
    assert not any("<script" in pane.value for pane in calculator.panes.values())
    assert copied_python(calculator, x=np.zeros(spec.shape, np.float32))["spec"] == spec
    # A blank changes the text and not the value, so that both halves are built again from what the controls say.
    enter(calculator, **{key: calculator.controls[key].value + " " for key in ("shape", "in_scale")})
    assert calculator.spec == spec


@pytest.mark.parametrize("start", [None, tio.Layout.blocked((3, 4), "float16", axes="CW", axis="C", size=2)])
@settings(max_examples=30)
@given(data=st.data())
def test_no_typing_raises(start, data):
    calculator = tio.calculator(start)
    texts = st.text("0123456789 ,.-eCW", max_size=6) | st.sampled_from(["nan", "inf", "9" * 400, "1e300", "²", "()"])
    for key in data.draw(st.lists(st.sampled_from(list(calculator.controls)), max_size=4)):
        control = calculator.controls[key]
        kind = st.integers(-1, 9) | st.integers() if isinstance(control.value, int) else texts
        control.value = data.draw(st.sampled_from(control.options) if hasattr(control, "options") else kind)
        assert bool(shown(calculator, "error")) != bool(shown(calculator, "picture"))


def test_an_unknown_encoding_needs_both_mean_and_scale():
    spec = tio.tidl.spec(width=4, height=2, dtype="uint8").replace(encoding=tio.Encoding.unknown("no config"))
    calculator = enter(tio.calculator(tio.Model([spec])), width=8, in_mean="128")
    assert not calculator.spec.encoding.known and "no config" in shown(calculator, "config")
    assert enter(calculator, in_scale="2").spec.encoding == tio.Encoding.tidl(in_mean=128, in_scale=2)


def test_real_tensors_are_entered_by_their_pads(real):
    specs = [spec for file in real.glob("tidl/*/*_io_1.bin") for spec in tio.load(file).tensors]
    assert specs
    for spec in specs:
        calculator = tio.calculator(spec)
        assert calculator.spec == spec and calculator.controls["pad_left"].value == spec.vendor["padL"]


@pytest.mark.parametrize("fields", ["x y z r", ""])
def test_the_code_to_copy_works(fields, tmp_path):
    calculator = enter(tio.calculator(), fields=fields)
    assert copied_python(calculator, x=np.ones((100, 400)), cloud=np.ones((5, 4)))["buffer"][402] == 100
    Path(source := tmp_path / "copied.c").write_text(shown(calculator, "c"))
    run(tool("cc"), *STRICT, f"-I{ROOT / 'csrc'}", "-fsyntax-only", source)


@pytest.mark.parametrize("channels", [1, 64, 1024, 4096])
def test_an_update_takes_under_50_ms(channels):
    scales = np.linspace(1, 2, channels)
    calculator = tio.calculator(tio.tidl.spec(width=432, height=496, channels=channels, dtype="int8", in_scale=scales))
    times = []
    for pad in range(1, 6):
        start = time.process_time()
        enter(calculator, pad_left=pad)
        times.append(time.process_time() - start)
    assert "padL 5" in shown(calculator, "picture") and min(times) < 0.05


def test_without_ipywidgets(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with pytest.raises(tio.TensorIOError, match="pip install ipywidgets"):
        tio.calculator()


def test_the_notebook_runs():
    names = {}
    for cell in json.loads((ROOT / "docs" / "strides.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["byte"] == 66
