"""The policies that come with visloco: a folder for each robot, with a list of its files' checksums."""

import hashlib
from importlib.resources import files
from pathlib import Path

from visloco.runtime.config import DEFAULT_ROBOT
from visloco.runtime.errors import InputError, check_name

CHECKSUMS = "SHA256SUMS"  # `sha256sum *.onnx` writes it.


def shipped_folder() -> Path:
    return Path(str(files("visloco.policies.shipped")))


def shipped_policies(robot: str = DEFAULT_ROBOT) -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped_folder() / robot).glob("*.onnx"))}


def find_policy(name_or_path: str, robot: str = DEFAULT_ROBOT) -> Path:
    """The shipped policy of this name for this robot, or else the file of this path."""
    path, shipped = Path(name_or_path), shipped_policies(robot)
    is_shipped_name = name_or_path.lower() in {each.stem for each in shipped_folder().glob("*/*.onnx")}
    if not is_shipped_name and (path.suffix or "/" in name_or_path or path.is_file()):
        return path
    if not shipped:
        raise InputError(
            f"no policy is shipped for the robot {robot}; train one with `visloco train`, "
            "and give its file with --policy"
        )
    return shipped[check_name("policy", name_or_path, shipped)]


def check_intact(model: bytes, path: Path) -> None:
    """Refuse a shipped policy that has changed. Damaged weights would still load, and steer the robot."""
    folder = path.parent.resolve()
    if folder.parent != shipped_folder().resolve():
        return
    try:
        listed = (folder / CHECKSUMS).read_bytes().splitlines()
    except OSError:
        listed = []
    if f"{hashlib.sha256(model).hexdigest()}  {path.name}".encode(errors="replace") not in listed:
        raise InputError(f"{path}: this shipped policy does not match its checksum; reinstall visloco")
