"""Writing files: whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from .formats import output_format

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, *, source: StrPath | None, table: bool = False) -> None:
    """Refuse, before any long work, a path that cannot or must not be written.

    `source` is the input file. With `table`, the suffix must suit `write_table`.
    """
    path = Path(path)
    folder = path.resolve().parent
    if str(path) == "-":
        raise ValueError("cannot write to standard output; name a file to write")
    if path.is_dir():
        raise IsADirectoryError(f"{path}: this is a folder; name a file to write")
    if not folder.is_dir():
        raise FileNotFoundError(f"{path}: there is no folder {folder}; create it first")
    if path.exists():
        if source is not None and Path(source).exists() and path.samefile(source):
            raise ValueError(f"{path}: this is the input file; choose another name")
        if not path.is_file():
            raise ValueError(f"{path}: this is not a regular file; name one to write")
    if not all(os.access(p, os.W_OK) for p in (folder, path) if p.exists()):
        raise PermissionError(f"{path}: no permission to write; choose another place")
    if table:
        output_format(path)


@contextmanager
def atomic_output(path: StrPath) -> Iterator[Path]:
    """Give a temporary path, of the same name, that replaces `path` on success."""
    check_output(path, source=None)
    target = Path(path).resolve()
    # A file in one of tempfile's folders would be private to its owner on Windows.
    draft = target.parent / f".gabriq-{uuid4().hex}" / Path(path).name
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, draft.parent, ignore_errors=True)
        draft.parent.mkdir()
        try:
            yield draft
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            cause = os.strerror(error.errno)
            remedy = "free some space, or choose another place"
            raise OSError(f"{path}: not written ({cause}); {remedy}") from error
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
