"""Tells this code from any other, so that an upgrade cannot mix two versions in one run."""

import hashlib
from importlib.metadata import version
from pathlib import Path


def release() -> str:
    """The version, and a digest of the daemon's source, since two commits may share a version."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return f"{version('visloco')}+{digest.hexdigest()[:8]}"
