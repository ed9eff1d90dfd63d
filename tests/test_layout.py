"""The package keeps the layout that docs/architecture.md describes."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted((ROOT / "mrsr").rglob("*.py"))
# Each may import only from itself and those after it.
ORDER = [
    "__main__",
    "cli",
    "api",
    "commands",
    "tasks",
    "neural",
    "classical",
    "registration",
    "estimation",
    "evaluate",
    "cohort",
    "physics",
    "io",
    "image",
    "registry",
    "utils",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", ORDER)
def test_imports_run_downwards_and_only_neural_has_torch(layer):
    allowed = {*ORDER[ORDER.index(layer) :], "__version__"}
    for path in SOURCES:
        if path.relative_to(ROOT / "mrsr").with_suffix("").parts[0] == layer:
            for package, *rest in imports(path):
                assert package != "mrsr" or rest[0] in allowed, f"{path} imports mrsr.{rest[0]}"
                assert package != "torch" or layer == "neural", f"{path} imports torch"


def test_every_part_has_a_place_in_the_order():
    parts = {path.relative_to(ROOT / "mrsr").with_suffix("").parts[0] for path in SOURCES}
    assert parts - {"__init__"} <= set(ORDER)


def test_packages_import_nothing():
    assert [path for path in SOURCES if path.name == "__init__.py" and list(imports(path))] == []


def test_tests_in_folders_mirror_the_source():
    mirrored = (path.relative_to(ROOT / "tests") for path in (ROOT / "tests").glob("*/**/test_*.py"))
    assert [
        p for p in mirrored if not (ROOT / "mrsr" / p.parent / p.name.removeprefix("test_")).exists()
    ] == []
