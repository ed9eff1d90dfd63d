from itertools import product

import pytest
from helpers import SCORES_A, SCORES_B, score_table

from mrsr.utils.errors import InputError

CLEAN = score_table({"a": SCORES_A, "b": SCORES_B})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";")
        .replace(".", ",")
        .replace(",5\n", ",500\n")
        .replace(",4\n", ",400\n")
        .replace(",6\n", ",600\n"),
        score_table({"a": [f'"{a}"'.replace(".", ",") for a in SCORES_A], "b": SCORES_B}),
        "Results, January\n\n" + CLEAN.replace("subject,method,psnr", "Subject, Method, PSNR") + ",,\n",
        score_table({"a": SCORES_A})
        + "method,psnr,subject\n"
        + "".join(f"b,{SCORES_B[i]},s{i}\n" for i in (3, 1, 4, 0, 2)),
        CLEAN + "s8,a,inf\ns9,a,\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_scores(text, read):
    assert read(text) == read(CLEAN)


def test_dropped_rows_are_named(read, caplog):
    assert list(read(CLEAN + "lost,a,nan\n").groups[()]["a"].values()) == SCORES_A
    assert "lost (a)" in caplog.text


@pytest.mark.parametrize("score", ["1.7e308", "-1e200"])
def test_a_score_whose_variance_would_overflow_is_refused(read, score):
    with pytest.raises(InputError, match=r"row 12: its psnr .* too large"):
        read(CLEAN + f"huge,a,{score}\n")


def test_groups_are_in_numerical_order_however_their_factors_are_spelt(read):
    text = "subject;method;factor;psnr;ssim\ns;a;10;1;2\ns;a;2,0;3;4\nt;a;2;5;6\n"
    found = read(text, by=["Factor"])
    assert list(found.groups.items()) == [(("2",), {"a": {"s": 4, "t": 6}}), (("10",), {"a": {"s": 2}})]
    assert read(text, "PSNR", ["factor"]).groups["10",] == {"a": {"s": 1}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "s0,a,1\n", "s0 has two rows for a, alike in all but their scores"),
        (CLEAN + "\u00e9,a,1\ne\u0301,a,2\n", "has two rows"),
        (CLEAN + "s7,A,1\n", "differ only in case"),
        (CLEAN + 's7,a,"1,234"\n', "fraction or thousands"),
        (CLEAN + "s7,a,1,5\n", "4 cells under 3 columns"),
        (CLEAN + "s7,a,high\n", "not a plain number"),
        ("a,b\n1,2\n", "no line names"),
    ],
)
def test_an_unusable_table_is_refused(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text)


STUDY = "subject,method,seconds,factor,contrast,psnr\n" + "".join(
    f"s,{method},{n}.5,{factor},{contrast},{n}\n"
    for n, (method, factor, contrast) in enumerate(product("abc", ["2.0", "3"], ["T1", "T2 star"]))
)


def test_every_column_that_makes_rows_ambiguous_is_named_and_the_time_taken_is_not(read):
    with pytest.raises(InputError) as caught:
        read(STUDY)
    assert str(caught.value).endswith(
        "differ in contrast (T1, T2 star) and factor (2, 3). "
        "Choose with --where contrast=T1 --where factor=2, or split them with --by contrast --by factor"
    )
    with pytest.raises(InputError, match=r"differ in contrast \(T1, T2 star\)\..*--by factor --by contrast"):
        read(STUDY, by=["factor"])


def test_conditions_keep_any_value_of_a_column_in_all_columns_and_order_the_methods(read):
    where = [("Factor", "2.00"), ("contrast", "T2 star"), ("method", "c"), ("method", "a")]
    assert list(read(STUDY, where=where).groups[()].items()) == [("c", {"s": 9}), ("a", {"s": 1})]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ([("site", "x")], "no column site"),
        ([("method", "a"), ("method", "d")], "no row has method=d; method is a, b, c"),
        ([("seconds", "0.5"), ("method", "b")], "seconds and method together"),
    ],
)
def test_a_condition_that_keeps_nothing_is_refused(where, cause, read):
    with pytest.raises(InputError, match=cause):
        read(STUDY, where=where)
