from hypothesis import given
from hypothesis import strategies as st

from mrsr.io import bids


def test_derived_names_keep_the_specifications_order():
    labels = {"res": "hi", "desc": "sr"}
    assert bids.derived("sub-1_space-MNI_desc-clean_T1w", labels) == "sub-1_space-MNI_res-hi_desc-cleanSr_T1w"


@given(st.text("sub-_ab1+.", max_size=14))
def test_any_bids_name_has_a_derived_one(tail):
    if bids.is_name(stem := f"sub-{tail}"):
        assert bids.is_name(bids.derived(stem, {"desc": "sr"}))
