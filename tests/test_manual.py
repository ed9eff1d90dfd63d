"""The manual's shell examples run, and its links lead somewhere."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import phantom, save

from mrsr.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: re.findall(r"```sh\n(.*?)```", page.read_text(), re.S) for page in PAGES}


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_the_examples_run(page, scripts, tmp_path):
    for number, name in enumerate(["t1", "test/a", "test/b", "scans/sub-1/anat/sub-1_T1w"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        save(tmp_path / f"{name}.nii.gz", phantom((16, 18, 20), number))
    for name in ("t2", "flair"):
        save(tmp_path / f"{name}.nii.gz", phantom((16, 18, 5)), np.diag([1, 1, 4, 1]))
    command = ["bash", "-euo", "pipefail", "-c", "".join(EXAMPLES[page])]
    with_mrsr = os.environ | {"PATH": f"{scripts}:{os.environ['PATH']}"}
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


def commands():
    """Each command and subcommand, by the words that call it."""
    for name in COMMANDS:
        yield name, (command := main.get_command(None, name))
        yield from ((f"{name} {part}", sub) for part, sub in getattr(command, "commands", {}).items())


def flags(command):
    return {max(p.opts, key=len) for p in command.params if p.opts[0].startswith("-")}


def documentation(words):
    """The pages where a heading or a line begins with a command; without other subcommands' table rows."""
    name, _, part = words.partition(" ")
    texts = (page.read_text() for page in PAGES[1:])
    text = "".join(text for text in texts if re.search(rf"^(#.*`|`)?mrsr {name}\b", text, re.M))
    if part:
        assert re.search(rf"(`|mrsr {name} ){part}\b", text), f"{words} is not in the manual"
        others = "|".join(set(main.get_command(None, name).commands) - {part})
        text = re.sub(rf"^\| `({others})\b.*", "", text, flags=re.M)
    return text


@pytest.mark.parametrize("words", dict(commands()))
def test_every_command_has_an_example_and_its_flags_are_on_its_pages(words):
    every = dict(commands())
    assert f"Example: mrsr {words}" in every[words].help
    assert (text := documentation(words))
    # A flag that `infer` has too, or that three commands share, may be described once.
    shared = "".join((ROOT / "docs" / name).read_text() for name in ("commands.md", "cohorts.md"))
    for flag in flags(every[words]):
        users = {other.split()[0] for other, command in every.items() if flag in flags(command)}
        assert re.search(rf"{flag}(?![\w-])", text + shared * (len(users) > 2 or "infer" in users)), (
            f"{flag} is not documented"
        )
