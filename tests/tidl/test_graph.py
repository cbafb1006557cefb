import html

import pytest

import tensorio as tio

EARLY = """Layer 0 Data ID: 0: TIDL_DataLayer 0_original
Output Dimensions : 1x3x224x224
Size : 152576 (0.153)
Ch Pitch : 50852
PadC_IO = 0, 1
PadCR = 1, 1
PadCRZeros = 2, 2"""
NAME = "block/<conv>;" * 5
CURRENT = f"""Layer 2: TIDL_ConvolutionLayer "{NAME[:50]}"
  kernelH/W=[3,3] padH/W=[7,7]
  Inputs:
     [0] [4]
  Outputs:
     [5] numDim=6 dims=[1,1,2,8,4,6]  elementType=TIDL_SignedShort
        batchPadH/W=[3,3] padH/W=[1,2] pitch=[800,800,400,50,8]
        tensorScale=12.500000
        tensorZeroPoint=-3"""


def picture(*titles):
    texts = [html.escape(title).replace("  ", "&#160;&#160;") for title in titles]
    nodes = "".join(f'<!-- {text} -->\n<g id="n" class="node">\n<title>{text}</title></g>' for text in texts)
    return f'<svg>{nodes}<g class="edge"><title>{texts[0]}&#45;&gt;{texts[-1]}</title></g></svg>'


def test_real_pictures_agree_with_their_descriptors(real):
    pictures = sorted((real / "tidl").glob("*/*.svg"))
    assert len(pictures) == 3
    for path in pictures:
        layers = {layer.data_id: layer for layer in tio.tidl.read_graph(path)}
        assert {i: layer.name for i, layer in layers.items()} == tio.tidl.read_layer_info(
            path.with_suffix(".layer_info.txt")
        )
        for spec in tio.load(path.parent).tensors:
            drawn = layers[spec.vendor["dataId"]].spec()
            assert (drawn.name, drawn.dtype) == (spec.name, spec.dtype)
            assert layers[spec.vendor["dataId"]].scale == pytest.approx(spec.vendor["scale"])
            for field in ("width", "height", "channels", "channelPitch", "padL", "padT", "padR", "padB"):
                assert drawn.vendor[field] == spec.vendor[field]


def test_an_early_picture_gives_the_descriptor_s_fields(tmp_path):
    (tmp_path / "net.svg").write_text(picture(EARLY))
    (layer,) = tio.tidl.read_graph(tmp_path / "net.svg")
    fields = layer.spec(dtype="uint8").vendor
    assert (layer.name, *(fields[key] for key in ("padL", "padT", "padR", "padB"))) == ("0_original", 1, 1, 0, 2)
    assert not layer.spec(dtype="uint8").encoding.known
    assert layer.spec(dtype="uint8", in_scale=0.5).encoding.step == 0.5
    with pytest.raises(tio.TensorIOError, match="dtype="):
        layer.spec()


@pytest.mark.parametrize("core", ["", "0 "])
def test_a_current_picture_with_names_from_the_list(tmp_path, core):
    (tmp_path / "net.svg").write_text(picture(CURRENT, 'Layer 3: TIDL_DataLayer "out"\n  Inputs:\n  [5]'))
    (tmp_path / "net.layer_info.txt").write_text(f"0 0 {core}7 \r\n\r\n2 5 {core}{NAME} \r\n3 0 {core}other \r\n")
    assert tio.tidl.read_layer_info(tmp_path / "net.layer_info.txt") == {0: "7", 5: NAME}
    assert tio.tidl.read_graph(tmp_path / "net.svg") == [
        tio.tidl.Layer(2, 5, "TIDL_ConvolutionLayer", NAME, (1, 1, 2, 8, 4, 6), "int16", 1, 2, 50, 8, 12.5, -3, (0, 4))
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<svg></svg>", "no layer"),
        (picture(CURRENT)[:-10], "ends before"),
        (picture(CURRENT.replace("dims", "x")), "'dims'"),
        (picture(CURRENT).replace("&#160;", f"&#{'9' * 5000};"), "thousands of digits"),
    ],
    ids=range(4),
)
def test_damaged_pictures(tmp_path, text, message):
    (tmp_path / "net.svg").write_text(text)
    with pytest.raises(tio.TensorIOError, match=f"net.svg: .*{message}"):
        tio.tidl.read_graph(tmp_path / "net.svg")
