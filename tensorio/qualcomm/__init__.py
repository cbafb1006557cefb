"""Qualcomm's SNPE and QNN."""

from .aimet import read_encodings
from .buffers import UserBuffer, read_raw, user_buffer
from .input_list import InputList, read_input_list, write_inputs
from .names import clean_name
from .ranges import encoding_from_range
from .results import read_result, read_results

__all__ = [
    "InputList",
    "UserBuffer",
    "clean_name",
    "encoding_from_range",
    "read_encodings",
    "read_input_list",
    "read_raw",
    "read_result",
    "read_results",
    "user_buffer",
    "write_inputs",
]
