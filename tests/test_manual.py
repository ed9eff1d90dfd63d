"""The manual's shell examples run, and its links lead somewhere."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import mrsr, phantom, save

from mrsr.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: re.findall(r"```sh\n(.*?)```", page.read_text(), re.S) for page in PAGES}


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_the_examples_run(page, tmp_path):
    for number, name in enumerate(["t1", "test/a", "test/b", "scans/sub-1/anat/sub-1_T1w"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        save(tmp_path / f"{name}.nii.gz", phantom((16, 18, 20), number))
    for name in ("t2", "flair"):
        save(tmp_path / f"{name}.nii.gz", phantom((16, 18, 5)), np.diag([1, 1, 4, 1]))
    command = ["bash", "-euo", "pipefail", "-c", "".join(EXAMPLES[page])]
    with_mrsr = os.environ | {"PATH": f"{ROOT / 'bin'}:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=tmp_path, env=with_mrsr, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_is_in_the_manual(name):
    assert b"Example: mrsr" in mrsr(name, "--help").stdout
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert f"mrsr {name}" in manual
    flags = [max(p.opts, key=len) for p in main.get_command(None, name).params if p.opts[0].startswith("-")]
    assert [flag for flag in flags if flag not in manual] == []
