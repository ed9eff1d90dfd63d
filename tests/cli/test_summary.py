import pytest
from helpers import mrsr, refusal, rows
from scipy import stats

A, B = [28.5, 30.4, 32.6, 34.5, 36.5], [28, 30, 32, 34, 36]


def table(columns, header="subject,method,psnr", tag=""):
    lines = [
        f"s{i},{method},{tag}{value}" for method, values in columns.items() for i, value in enumerate(values)
    ]
    return "\n".join([header, *lines, ""])


def test_summary_and_names_that_look_like_formulas():
    text = table({"=a": A, "b": B}).encode()
    first, _ = rows(mrsr("summary", "-", stdin=text))
    assert (first["method"], first["mean"], first["max"]) == ("'=a", "32.5", "36.5")
    assert float(first["sd"]) == pytest.approx(stats.tstd(A))
    assert "no column site" in refusal("summary", "--by", "site", "-", stdin=text)
