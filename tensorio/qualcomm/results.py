"""The `Result_N` folders that snpe-net-run and qnn-net-run write."""

import re
from pathlib import Path

from .._files import PathLike, reading

_RESULT = re.compile(r"Result_([0-9]+)")


def result_folders(folder: PathLike) -> list[Path]:
    """The `Result_N` folders in `folder`, in numeric order, or `folder` alone if it is one. There may be none."""
    with reading(folder) as root:
        found = {
            path: int(name[1]) for path in root.iterdir() if (name := _RESULT.fullmatch(path.name)) and path.is_dir()
        }
        return sorted(found, key=found.__getitem__) or ([root] if _RESULT.fullmatch(root.resolve().name) else [])


def raw_files(result_folder: PathLike) -> dict[str, Path]:
    """The `.raw` files by their tensor's name as stored. A slash in a name is a subfolder."""
    with reading(result_folder) as root:
        paths = sorted(path for path in root.rglob("*.raw") if path.is_file())
        return {path.relative_to(root).as_posix().removesuffix(".raw"): path for path in paths}
