import json

import pytest

from mrsr.cohort.protocol import Protocol


@pytest.fixture
def described(tmp_path):
    def protocol(description, name="scan", **fields):
        (tmp_path / f"{name}.json").write_text(json.dumps({"SeriesDescription": description} | fields))
        return Protocol.of(tmp_path / f"{name}.nii")

    return protocol


@pytest.mark.parametrize(
    ("enhanced", "descriptions"),
    [
        (
            True,
            "AX T1 +C PREOP|COR T1 C+|T1 POST PRESAT|POST (pre-op)|t1_se_tra_KM|T1 W/C|T1 mdc|axPostGd|T1 CE",
        ),
        (False, "AX T1 PRE|t1 precontrast|T1 sans gado|T1 sin contraste|T1 w/o contrast|t1_nativ|T1 noGd"),
        (None, "AX T1 PREOP|T1 post. fossa|T1 postnatal|T1 post-op|t1_space|T1 compressed|T1 + COR"),
    ],
)
def test_a_description_tells_of_a_contrast_agent(enhanced, descriptions, described):
    found = {words: described(words).enhanced for words in descriptions.split("|")}
    assert found == dict.fromkeys(found, enhanced)


def test_the_name_outranks_the_description_and_that_the_agents_field(described):
    assert described("T1 PRE", "sub-1_ce-gd_T1w").enhanced
    assert described("T1 PREOP", ContrastBolusAgent="Dotarem").enhanced
    assert described("T1 PRE", ContrastBolusAgent="Dotarem").enhanced is False
    assert described("T1", ContrastBolusAgent="N/A").enhanced is False
    assert described("T2 +C", EchoTime=0.1).enhanced is None


@pytest.mark.parametrize(
    ("suppressed", "descriptions"),
    [
        (True, "pd_tse_fs_sag|fsCor|T2FSax|axfs|T2 STIR|PD FAT SAT"),
        (False, "T2 FSE|noFS|non fat sat|t2_tirm_dark-fluid|SSFSE"),
    ],
)
def test_a_description_tells_of_fat_suppression(suppressed, descriptions, described):
    found = {words: described(words).fat_suppressed for words in descriptions.split("|")}
    assert found == dict.fromkeys(found, suppressed)
