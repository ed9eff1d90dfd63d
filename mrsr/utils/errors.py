"""Failures that the user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad input. The message is one line: what was found, what is needed and what to do."""


class DamagedError(InputError):
    """A file that is empty, cut short or corrupt."""


@contextmanager
def concerning(name: object) -> Iterator[None]:
    """Put a file's name in front of a failure inside that the user can put right."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
    except MemoryError as error:
        raise InputError(f"{name}: out of memory; crop the scan, or ask for larger voxels") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error
