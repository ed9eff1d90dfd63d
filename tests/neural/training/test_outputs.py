import pytest

from mrsr.cohort import manifests
from mrsr.utils.errors import InputError


def manifest(path, scans, splits):
    rows = (f"{scans}/sub-{n}_T1w.nii.gz,{split},mine\n" for n, split in enumerate(splits))
    path.write_text("path,split,notes\n" + "".join(rows))
    return path


def test_a_manifest_that_stands_where_the_split_goes_is_left_alone(train, run, scans):
    source = manifest(run.with_suffix(".split.csv"), scans, ["train", "val"])
    before = source.read_bytes()
    train(source, steps=1)
    train(source, steps=2)
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("ending", "given"), [(".split.csv", True), (".split.csv", False), (".log.csv", True)]
)
def test_a_table_of_the_users_is_never_replaced(ending, given, train, run, scans):
    mine = manifest(run.with_suffix(ending), scans, ["", ""])
    with pytest.raises(InputError, match="would replace it"):
        train(mine if given else scans, steps=1)
    assert list(run.parent.iterdir()) == [mine] and "mine" in mine.read_text()


def test_a_lone_split_is_replaced_only_by_its_like(train, run, scans):
    manifests.save(manifests.load(scans, 3), run.with_suffix(".split.csv"))
    with pytest.raises(InputError, match="would replace it"):
        train(steps=1)
    train(steps=1, seed=3)
    assert run.exists()


def test_a_split_that_is_gone_is_made_again_from_the_runs_own_seed(train, run, scans, tmp_path):
    train(steps=1, seed=3)
    split = run.with_suffix(".split.csv")
    before = manifests.read(split)
    assert before != manifests.load(scans, 0)
    split.unlink()
    with pytest.raises(InputError, match="split is unknown"):
        train(manifest(tmp_path / "fewer.csv", scans, ["", ""]), steps=2)
    train(steps=2)
    assert manifests.read(split) == before


def test_the_split_remembers_a_subject_that_was_left_out_for_a_while(train, scans, tmp_path):
    source = tmp_path / "m.csv"
    train(manifest(source, scans, ["train", "val", "train"]), steps=1)
    train(manifest(source, scans, ["train", "val"]), steps=2)
    with pytest.raises(InputError, match="has used subject sub-2 in train"):
        train(manifest(source, scans, ["train", "val", "test"]), steps=3)
