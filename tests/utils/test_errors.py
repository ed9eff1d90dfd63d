import pytest

from mrsr.utils.errors import DamagedError, InputError, OptionError, concerning


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (DamagedError("cut short"), DamagedError, "a.nii: cut short"),
        (MemoryError(), InputError, "a.nii: out of memory"),
        (OSError(28, "No space left"), InputError, "a.nii: No space left"),
        (BrokenPipeError("closed"), BrokenPipeError, "closed"),
        (ValueError("a bug"), ValueError, "a bug"),
    ],
)
def test_only_what_the_user_can_put_right_gains_the_files_name(error, kind, message):
    with pytest.raises(kind, match=f"^{message}"), concerning("a.nii"):
        raise error


def test_keywords_become_flags():
    assert OptionError("`max_memory` or `voxel`").with_flags() == "--max-memory or --voxel"
