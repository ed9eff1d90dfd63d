"""Failures that the user can put right."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad input. The message is one line: what was found, what is needed and what to do."""


class OptionError(InputError):
    """A bad option, or options that do not go together. The message names them as `keyword_arguments`."""

    def with_flags(self) -> str:
        """The message for the command line."""
        return re.sub(r"`(\w+)`", lambda name: "--" + name[1].replace("_", "-"), str(self))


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
