"""A data set laid out as links with plain names, for Make and the shell to loop over."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mrsr.cohort import manifests
from mrsr.cohort.manifests import Entry
from mrsr.io import files
from mrsr.utils.errors import InputError, concerning


def lay_out(entries: Sequence[Entry], folder: Path) -> None:
    """Make `folder`, whole or not at all. Every link ends in .nii.gz, since the bytes tell the format."""
    with concerning(folder):
        if folder.exists():
            raise InputError("it exists; remove it, or name a new folder")
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as temporary:
            staging = Path(temporary, "study")
            listings: dict[str, list[Entry]] = defaultdict(list)
            for number, entry in enumerate(entries, 1):
                if not entry.path.is_file():
                    raise InputError(f"{entry.path} is missing")
                contrast = _plain(entry.contrast.removesuffix("w").removesuffix("W")).upper() or "MRI"
                link = Path(entry.split, contrast, f"{number:04}-{_plain(files.stem(entry.path))}.nii.gz")
                (staging / link).parent.mkdir(parents=True, exist_ok=True)
                (staging / link).symlink_to(entry.path.absolute())
                for name in ("all", contrast):
                    listings[name].append(replace(entry, path=link, contrast=contrast))
            for name, listed in listings.items():
                manifests.save(listed, staging / f"{name}.csv")
            staging.rename(folder)


def _plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text)[:80].strip("-")
