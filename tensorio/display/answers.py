"""What the calculator says of a spec, as one piece of HTML for each of its panes."""

import html
from collections.abc import Callable

from .. import describe, openvx
from ..errors import TensorIOError
from ..spec import TensorSpec
from ..tidl import config_lines
from . import snippets
from .fields import Fields, fields_of
from .form import Entries, listed, one_integer
from .markup import escaped, html_table
from .pictures import patch_rows, picture


def message(error: TensorIOError) -> str:
    style = "border-left:4px solid #d1493f;background:#d1493f22;padding:6px 10px;margin:4px 0;line-height:1.4"
    return f'<div role="alert" style="{style}">{escaped(error)}</div>'


def answers(spec: TensorSpec, entries: Entries) -> dict[str, str]:
    """A fault that concerns only one pane is shown in that pane, and leaves the others standing."""
    panes: dict[str, str] = {}
    layout = spec.layout
    fields, names = Fields(), None
    element: list[int] | None = None
    patch: openvx.Patch | None = None

    def field_note() -> str:
        nonlocal fields, names
        text = entries["fields"].strip() or None
        fields, names = fields_of(layout, text, None), text
        return ""

    def address() -> str:
        nonlocal element
        index = listed(entries["element"], int, "the element")
        first = [0] * len(spec.shape)
        byte = layout.offset_of(index or first)
        element = index
        return html_table([(f"element {tuple(index or first)}", f"lies at byte {byte} ({byte:#x}) of the buffer")])

    def occupant() -> str:
        if (byte := one_integer(entries["byte"], "the byte")) is None:
            return ""
        index = layout.index_at(byte)
        return html_table([(f"byte {byte}", "is padding" if index is None else f"belongs to element {index}")])

    def mapping() -> str:
        nonlocal patch
        start, end = (listed(entries[key], int, f"the patch's {key}") for key in ("start", "end"))
        patch = openvx.map_patch(openvx.tensor_dims(spec), spec.dtype, start, end)
        return html_table(patch_rows(patch))

    def code(write: Callable[[], str], count: int) -> str:
        snippets.check_short(count)
        return f'<pre style="line-height:1.35;white-space:pre-wrap;user-select:all">{html.escape(write())}</pre>'

    def config() -> str:
        if spec.encoding is None or "channelPitch" not in spec.vendor:
            raise TensorIOError("an import config belongs to a TIDL input; start from one, or from tio.calculator()")
        spec._check_known()
        encoding, channels = spec.encoding, spec.vendor.get("channels", 1)
        return code(lambda: config_lines(encoding, spec.dtype, channels), channels)

    terms = spec._c.encoding.count
    writers: dict[str, Callable[[], str]] = {  # in this order: later ones use what earlier ones found
        "fields": field_note,
        "address": address,
        "occupant": occupant,
        "mapping": mapping,
        "picture": lambda: picture(spec, fields=names, element=element).svg,
        "patch": lambda: panes["mapping"] if patch is None else picture(patch).svg,
        "numbers": lambda: html_table(
            row for row in describe.spec_rows(spec) if row[0] in ("buffer", "encoding", "range")
        ),
        "python": lambda: code(lambda: snippets.python(spec, fields), terms),
        "c": lambda: code(lambda: snippets.c(spec, fields), terms),
        "config": config,
    }
    for pane, write in writers.items():
        try:
            panes[pane] = write()
        except TensorIOError as error:
            panes[pane] = message(error)
    return panes
