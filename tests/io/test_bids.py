from hypothesis import given
from hypothesis import strategies as st

from mrsr.io import bids


def test_derived_names_keep_the_specifications_order():
    labels = {"res": "hi", "desc": "sr"}
    assert bids.derived("sub-1_space-MNI_desc-clean_T1w", labels) == "sub-1_space-MNI_res-hi_desc-cleanSr_T1w"


LABEL = st.text("aB1+", min_size=1, max_size=4)


@given(st.dictionaries(st.sampled_from(["ses", "run", "space", "res", "label", "desc"]), LABEL), LABEL)
def test_a_derived_name_keeps_every_entity_and_ends_in_its_description(entities, subject):
    parts = [f"sub-{subject}", *(f"{key}-{label}" for key, label in entities.items())]
    assert bids.is_name(stem := "_".join([*parts, "T1w"]))
    *kept, description, suffix = bids.derived(stem, {"desc": "sr"}).split("_")
    assert sorted(kept) == sorted(part for part in parts if not part.startswith("desc"))
    assert (description, suffix) == (f"desc-{entities['desc']}Sr" if "desc" in entities else "desc-sr", "T1w")
