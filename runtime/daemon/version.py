"""Tells this code from any other, so that an upgrade cannot mix two versions in one run."""

import hashlib
from importlib.metadata import entry_points, version
from importlib.util import find_spec
from pathlib import Path


def release() -> str:
    """The version, and a digest of the daemon's and the backends' source, which tells commits apart."""
    backends = {entry.module.rpartition(".")[0] for entry in entry_points(group="visloco.backends")}
    digest = hashlib.sha256()
    for package in ("visloco.runtime", *sorted(filter(None, backends))):
        spec = find_spec(package)  # It finds the package without importing it, as a robot's daemon must.
        folders = (spec and spec.submodule_search_locations) or ()
        for source in sorted(source for folder in folders for source in Path(folder).rglob("*.py")):
            digest.update(source.read_bytes())
    return f"{version('visloco')}+{digest.hexdigest()[:8]}"
