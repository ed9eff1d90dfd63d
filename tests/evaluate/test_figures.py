import pytest

from mrsr.evaluate import figures


@pytest.mark.parametrize(("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_a_figure_has_the_named_format_and_the_same_bytes_on_any_day(name, magic, tmp_path, monkeypatch):
    made = []
    for day in (1, 2):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(86400 * day))
        with figures.drawing(str(tmp_path / name)) as figure:
            figure.set_size_inches(1, 1)
            figure.add_subplot().plot([1, 2], marker="o")
        made.append((tmp_path / name).read_bytes())
    assert made[0].startswith(magic) and made[0] == made[1]
