"""What the user asked of a training run. Importing this does not load torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mrsr.io import files
from mrsr.utils import checks
from mrsr.utils.errors import OptionError


@dataclass(frozen=True)
class Request:
    """`settings` are fields of `Recipe`; any but None overrides the recipe's, or a resumed run's."""

    model: str
    out: Path
    scans: Path  # a manifest or a folder
    task: str | None = None
    init: str | None = None
    resume: bool = False
    max_time: float | None = None
    recipe: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        given = self.settings.get
        checks.exclusive(steps=given("steps"), epochs=given("epochs"))
        if str(self.out) == files.PIPE:
            raise OptionError("a run writes several files, so `out` cannot be -")
        if self.task == "denoise" and (given("wrapper") or given("factors") or self.recipe == "paper"):
            raise OptionError("`wrapper`, `factors` and `recipe` paper do not apply to `task` denoise")
        files.check_writable(self.out)

    @property
    def overrides(self) -> dict[str, Any]:
        """The fields of the recipe to replace."""
        given = {name: value for name, value in self.settings.items() if value is not None}
        if self.task == "denoise":
            given["wrapper"] = "denoise"
        return given | {"steps": None} if "epochs" in given else given
