"""numpy work spread over the job's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

from mrsr.utils import resources

_libraries = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """For work beside other threads, which numpy's own would compete with."""
    return _libraries().limit(limits=1, user_api="blas")


def each[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`: results come in order, and only a few are held at once."""
    count = resources.threads()
    pending: deque[Future[Result]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(count) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
