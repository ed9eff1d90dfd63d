"""numpy work spread over the job's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from mrsr.core import machine

Item = TypeVar("Item")
Result = TypeVar("Result")

_libraries = cache(ThreadpoolController)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`: results come in order, and only a few are held at once."""
    count = machine.threads()
    pending: deque[Future[Result]] = deque()
    # BLAS's own threads would compete with these.
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(count) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
