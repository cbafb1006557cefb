"""The stride calculator: ipywidgets' controls around `Form` and `answers`. No number is computed in the browser."""

from typing import Any

from .._files import require
from .._native import DTYPE_CODES
from .._value import expect
from ..errors import TensorIOError
from ..layout import Layout
from ..model import Model
from ..spec import TensorSpec
from ..tidl import geometry
from .answers import answers, message
from .fields import FieldNames, fields_of
from .form import Entries, Form

# Each entry's label, and what it says while it is blank.
_LABELS = {
    "pad_left": ("padL", ""),
    "pad_top": ("padT", ""),
    "pad_right": ("padR", ""),
    "pad_bottom": ("padB", "auto"),
    "pad_channels": ("padCh", ""),
    "channel_pitch": ("channelPitch", "auto"),
    "dtype": ("type", ""),
    "strides": ("strides, bytes", "no gaps"),
    "order": ("memory order", "as the shape"),
    "offset": ("offset, bytes", ""),
    "spare_bytes": ("spare bytes", ""),
    "block_axis": ("blocked axis", "none"),
    "block": ("block size", "none"),
    "in_mean": ("mean", "one, or one per channel"),
    "in_scale": ("scale", "one, or one per channel"),
    "tensor_scale": ("tensor scale", "1"),
    "zero_point": ("zero point", "0"),
    "fields": ("a point's fields", "such as x y z r"),
    "element": ("element", "an index, such as 0, 0, 1, 2"),
    "byte": ("byte", "such as 804"),
    "start": ("patch start", "dimension 0 first"),
    "end": ("patch end", "the whole tensor"),
}
_CHOICES = {"dtype": [dtype.name for dtype in DTYPE_CODES if dtype != "float64"], "layout": list(geometry.LAYOUTS)}
_LISTS = ("shape", "strides", "in_mean", "in_scale", "element", "start", "end")
_TIDL_ROWS = {
    "Shape": ("width", "height", "channels", "batches", "dtype", "layout"),
    "Padding, in elements": ("pad_left", "pad_top", "pad_right", "pad_bottom", "pad_channels", "channel_pitch"),
}
_STRIDE_ROWS = {
    "Shape": ("shape", "axes", "dtype", "block_axis", "block"),
    "Place": ("strides", "order", "offset", "spare_bytes"),
}
_TABS = {"picture": "Buffer", "patch": "OpenVX patch", "python": "Python", "c": "C", "config": "Import config"}


class _Calculator:
    """The behaviour of `calculator`'s widget, which is a VBox too. `controls` and `panes` hold its parts by name."""

    children: Any

    def _build(self, widgets: Any, start: TensorSpec, fields: str) -> None:
        self._form = form = Form(start)
        questions = {"fields": fields, **dict.fromkeys(("element", "byte", "start", "end"), "")}
        entries = {**form.geometry, **form.encoding, **questions}
        self.controls = {key: _control(widgets, key, value) for key, value in entries.items()}
        self.panes = {name: widgets.HTML() for name in ("error", *answers(start, entries))}

        def row(title: str, *keys: str) -> Any:
            heading = widgets.HTML(f'<b style="line-height:1.2;display:block">{title}</b>', layout={"width": "90px"})
            labelled = [
                widgets.VBox([widgets.Label(_label(key), layout={"height": "22px"}), self.controls[key]])
                for key in keys
            ]
            return widgets.HBox([heading, *labelled], layout={"flex_flow": "row wrap", "align_items": "flex-end"})

        tabs = widgets.Tab([self.panes[name] for name in _TABS], titles=list(_TABS.values()))
        above = [self.panes[name] for name in ("fields", "numbers", "address", "occupant")]
        self._results = widgets.VBox([*above, tabs, self.panes["mapping"]])
        # Controls come first, so that none moves while it is typed in.
        self.children = [
            *(row(title, *keys) for title, keys in (_TIDL_ROWS if form.is_tidl else _STRIDE_ROWS).items()),
            row("Meaning", *form.encoding, "fields"),
            row("Look up", "element", "byte", "start", "end"),
            self.panes["error"],
            self._results,
        ]
        for control in self.controls.values():
            control.observe(self._update, "value")
        self._update()

    @property
    def spec(self) -> TensorSpec:
        """What the controls describe now. While they are impossible it raises their message."""
        return self._form.spec(self._entries())

    def __repr__(self) -> str:
        """What stands in for the widget where it cannot run, as on GitHub."""
        return "<the stride calculator: run this cell in Jupyter to use it>"

    def _entries(self) -> Entries:
        return {key: control.value for key, control in self.controls.items()}

    def _update(self, change: object = None) -> None:
        try:
            shown = answers(self.spec, self._entries())
        except TensorIOError as error:
            shown = {"error": message(error)}
        for name, pane in self.panes.items():
            pane.value = shown.get(name, "")
        self._results.layout.display = "none" if "error" in shown else None


def calculator(spec: TensorSpec | Layout | Model | None = None, *, fields: FieldNames | None = None) -> Any:
    """A notebook widget that draws a tensor and gives its strides as you change it. `.spec` is its current value.

    It starts from `spec`, from a model's first tensor, or from a cloud of 100 x 100 points.
    """
    widgets = require("ipywidgets", "notebook")
    if spec is None:
        spec = geometry.spec(width=400, height=100, dtype="int16", pad_left=1, pad_top=1, pad_bottom=1, in_scale=0.01)
        fields = 4 if fields is None else fields
    start = spec.tensors[0] if isinstance(spec, Model) else TensorSpec(spec) if isinstance(spec, Layout) else spec
    expect(start, TensorSpec, "spec")
    widget = type("Calculator", (_Calculator, widgets.VBox), {})(layout={"max_width": "860px"})
    widget._build(widgets, start, " ".join(fields_of(start.layout, fields, None).names))
    return widget


def _label(key: str) -> str:
    return _LABELS.get(key, (key, ""))[0]


def _control(widgets: Any, key: str, value: Any) -> Any:
    style = {"layout": {"width": "180px" if key in _LISTS else "112px"}, "tooltip": _label(key)}
    if key in _CHOICES:
        control = widgets.Dropdown(options=_CHOICES[key], value=value, **style)
    elif isinstance(value, int):
        control = widgets.IntText(value, continuous_update=True, **style)
    else:
        control = widgets.Text(value, placeholder=_LABELS.get(key, ("", ""))[1], **style)
    return control.add_class(f"tensorio-{key}")
