import time

import pytest

from mrsr.utils import parallel, resources


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(resources, "threads", lambda: 3)


def test_results_come_in_order_though_later_ones_end_first():
    assert list(parallel.each(lambda n: time.sleep(0.002 * (6 - n)) or n, range(6))) == list(range(6))


def test_only_a_few_items_are_taken_ahead():
    items = iter(range(100))
    results = parallel.each(str, items)
    assert (next(results), next(items)) == ("0", 4)
    results.close()
