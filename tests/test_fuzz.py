import random

import pytest

from . import fuzz

TARGETS = fuzz.targets()


@pytest.mark.parametrize("target", TARGETS)
def test_a_damaged_file_gives_a_result_or_our_error(target, tmp_path):
    name, contents, read = TARGETS[target]
    rng = random.Random(0)
    for content in map(fuzz.as_bytes, contents):
        (tmp_path / name).write_bytes(content)
        read(tmp_path / name)
        for _ in range(600 // len(contents)):
            fuzz.feed(tmp_path / name, read, fuzz.damaged(content, rng))
