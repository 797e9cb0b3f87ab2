"""What an input path stands for: standard input, a pipe, or files that an output must not replace."""

import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from inscope.data.readers.files import DATA_SUFFIX
from inscope.data.readers.sources import visible_files
from inscope.errors import InscopeError

STDIN = Path("-")


def is_pipe(path: Path) -> bool:
    """Whether reading may have to wait for a writer, as with a pipe, a socket or a terminal."""
    status = _status(path)
    return status is not None and not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode)


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if `output` is, under any name, an input file or a data file in an input folder."""
    if not output.is_file():
        return
    existing = output.stat()
    for path in inputs:
        files = [path]
        if path.is_dir():
            files = [file for file in visible_files(path) if DATA_SUFFIX.fullmatch(file.suffix.lower())]
        if any(status and os.path.samestat(status, existing) for status in map(_status, files)):
            advice = f"Write outside the folder {path}" if path.is_dir() else "Choose another name"
            raise InscopeError(f"{output} is an input, and the output would replace it. {advice}.")


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.fstat(sys.stdin.fileno()) if path == STDIN else path.stat()
    except OSError:  # the reader reports a path that it cannot open
        return None
