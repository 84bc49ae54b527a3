"""Writing files so that a failure, or a kill, leaves each either as it was or complete."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .._errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None


def refusal(path: Path, expected: str) -> InputError:
    """The error for a file of the user's that lies where a save would write."""
    return InputError(
        f"Saving would replace {path}, which is not {expected}. Move it, or choose another directory."
    )


def write_files(directory: Path, contents: Mapping[str, bytes]) -> None:
    """Nothing is replaced until all is on the disk. Then the files are put in place in the given order."""
    directory.mkdir(parents=True, exist_ok=True)
    # Not in a temporary folder, whose files would stay private on Windows.
    staged = {name: directory / f".pdefit-{os.urandom(8).hex()}" for name in contents}
    try:
        for name, content in contents.items():
            with open(staged[name], "xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in contents:
            os.replace(staged[name], directory / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced by a file
            path.write_bytes(content)
        else:
            target = path.resolve()
            write_files(target.parent, {target.name: content})
