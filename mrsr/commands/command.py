"""What the classes of `mrsr.api` share."""

from dataclasses import replace
from typing import Any

import nibabel as nib

from mrsr.estimation.acquisition import Overrides
from mrsr.estimation.kind import is_perfusion
from mrsr.estimation.kind import named as named_kind
from mrsr.image.volume import Volume
from mrsr.io import digests, files, images, sidecar
from mrsr.utils.errors import concerning
from mrsr.utils.runtime import Runtime

SILENT = Runtime(quiet=True)


class Command:
    """What the public classes share. An object serves one thread at a time."""

    settings_hash: str  # of the options and weights, by which `--skip-existing` knows its own outputs
    runtime = SILENT
    overrides = Overrides()

    def __call__(self, image: Any) -> nib.Nifti1Image:
        """Return the output for a nibabel `image`, which is left as it was.

        An image that was loaded from a file has its JSON sidecar read too.
        """
        return self.outputs(image)[0]

    def outputs(self, image: Any) -> list[nib.Nifti1Image]:
        """Return the output for `image`, then any second one that the command can write."""
        images.check_image(image, "the input")
        path = image.get_filename()
        volume = images.from_image(image, path or "the image", self.runtime.max_memory)
        return [images.to_image(result) for result in self.run(volume, path)]

    def run(self, volume: Volume, path: str | None) -> list[Volume]:
        """The same for a volume. `path` is where it came from, for its sidecar and for messages."""
        name = files.describe(path or "the image")
        with concerning(name):
            first, *rest = self._run(volume, path, name)
        made_from = digests.of_scan(volume, path, self.partners(path))
        if volume.provenance:
            made_from["source_command"] = volume.provenance.command
        return [result.noting(**made_from) for result in (first.noting(settings=self.settings_hash), *rest)]

    def partners(self, path: str | None) -> tuple[str, ...]:
        """The other scans that it would find for the one at `path`, and read with it."""
        return ()

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        raise NotImplementedError

    def _overrides(self, path: str | None, acquisition_matters: bool = True) -> Overrides:
        beside = sidecar.beside(path if acquisition_matters else None)
        return replace(
            self.overrides, sidecar=beside, named_kind=named_kind(path), perfusion=is_perfusion(path)
        )


def as_volume(image: Any, name: str, max_memory: int | None = None) -> Volume:
    return image if isinstance(image, Volume) else images.from_image(image, name, max_memory)
