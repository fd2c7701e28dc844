"""What a file holds, going by its first bytes and never by its name."""

import os
from pathlib import Path
from typing import Literal

from .disk import is_archive_or_pickle, read_start


def kind_of(path: Path) -> Literal["experiment", "policy", "log"]:
    if not os.path.isfile(path):  # a folder; a pipe, which can be read only once; or nothing
        return "log"
    start = read_start(path, 256)
    if start[4:10] == b'\0\0\0\0{"':  # safetensors: the header's length, then its JSON
        return "experiment"
    is_onnx = start[:1] == b"\x08" and start[1:8].strip(b"\0")  # its first field is a version number
    # A saved model, for which the policy reader has advice, as opposed to NumPy's arrays or a workbook.
    is_model = is_archive_or_pickle(start) and b".npy" not in start and b".xml" not in start
    return "policy" if is_onnx or is_model else "log"
