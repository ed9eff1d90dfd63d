import pytest

from mrsr.evaluate import scores


@pytest.fixture
def read(tmp_path):
    """Reads the text of a table of scores."""

    def read(text, metric=None, by=()):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return scores.read([str(tmp_path / "t.csv")], metric, by)

    return read
