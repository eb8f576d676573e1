"""Tells this code from any other, so that an upgrade cannot mix two versions in one run."""

import hashlib
from importlib.metadata import entry_points, version
from importlib.resources import files
from pathlib import Path


def release() -> str:
    """The version, and a digest of the daemon's and the backends' source: two commits may share a version."""
    backends = {entry.module.rpartition(".")[0] for entry in entry_points(group="visloco.backends")}
    digest = hashlib.sha256()
    for package in ("visloco.runtime", *sorted(filter(None, backends))):
        for source in sorted(Path(str(files(package))).rglob("*.py")):
            digest.update(source.read_bytes())
    return f"{version('visloco')}+{digest.hexdigest()[:8]}"
