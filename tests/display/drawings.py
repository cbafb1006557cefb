"""Reading a picture back."""

import re
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = """</text><script>alert("x")</script><img src=x onerror='y'> */ &amp; ]]>"""


def words(svg):
    return " ".join(text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text"))


def cells(svg):
    """Each cell's tip and attributes, by its byte."""
    tips = ((box.findtext(f"{SVG}title", ""), box) for box in ElementTree.fromstring(svg).iter(f"{SVG}rect"))
    return {int(tip[1]): (tip[2], box.attrib) for text, box in tips if (tip := re.fullmatch(r"byte (\d+): (.*)", text))}
