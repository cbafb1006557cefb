from pathlib import Path

import numpy as np

from tests.qualcomm_files import BOXES, IMAGES, table, write_json


def make():
    inputs = table("Input Name", ("images", "1,32,48,3", "uFxp_8", IMAGES))
    Path("info.txt").write_text(inputs + table("Output Name", ("scores", "1,4,6,5", "uFxp_8", BOXES)))
    Path("samples").mkdir()
    for number in range(2):
        np.save(f"samples/{number}.npy", np.zeros((1, 3, 32, 48), "f"))
        Path(f"output/Result_{number}").mkdir(parents=True)
        np.arange(120, dtype="f").tofile(f"output/Result_{number}/scores.raw")
    entries = {
        "images": [{"bitwidth": 8, "scale": 1 / 128, "offset": -128}],
        "scores": [{"bitwidth": 8, "scale": 0.5, "offset": 0, "min": 0, "max": 100}],
    }
    write_json("model.encodings", {"version": "0.6.1", "activation_encodings": entries})
