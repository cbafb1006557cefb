"""How Qualcomm's tools rename tensors."""

import re


def clean_name(name: str) -> str:
    """The name as a C identifier, which is how the QNN converter stores it. It is also a safe file name.

    >>> clean_name("/head/Conv:0"), clean_name("73")
    ('_head_Conv_0', '_73')
    """
    cleaned = re.sub(r"\W+", "_", name, flags=re.ASCII)
    return f"_{cleaned}" if cleaned[:1].isdigit() else cleaned
