"""Progress bars, shown only on a terminal."""

import threading
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


class _Bar(tqdm):
    pass


# tqdm's own lock is shared among processes. Python starts one more to track it, which then warns of a leak.
_Bar.set_lock(threading.RLock())


def bar(items: Iterable[Any] | None = None, quiet: bool = False, **options: Any) -> tqdm:
    """It is wiped once it ends, unless `options` say to `leave` it."""
    return _Bar(items, disable=quiet or None, **{"leave": False} | options)
