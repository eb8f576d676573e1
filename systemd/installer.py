"""Installing and removing the service, as lists of steps that can be shown without being taken."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from visloco.runtime.errors import InputError, VislocoError

UNIT = Path("etc/systemd/system/visloco.service")
WATCHDOG_UNIT = Path("etc/systemd/system/visloco-watchdog.service")
SETTINGS = Path("etc/visloco/visloco.toml")
USERS = Path("etc/sysusers.d/visloco.conf")
RULES = Path("etc/udev/rules.d/99-visloco-realsense.rules")
ENABLED = Path("etc/systemd/system/multi-user.target.wants/visloco.service")
SYSTEM = Path("/")
SETTINGS_TEMPLATES = {"laikago": Path("visloco.toml"), "go2": Path("visloco-go2.toml")}

_HERE = Path(__file__).parent
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # The sandbox hides these from the service.


class Step(NamedTuple):
    text: str
    take: Callable[[], object] = lambda: None


def installation(root: Path, robot: str) -> Iterator[Step]:
    for place, text in _own_files().items():
        path = root / place
        if _holds(path, text):
            yield Step(f"keep {path}")
            continue
        if os.path.lexists(path):
            yield _set_aside(path)
        yield _write(path, text)
    settings, template = root / SETTINGS, _shipped(SETTINGS_TEMPLATES[robot])
    if not os.path.lexists(settings):
        yield _write(settings, template)
    elif _is_template(settings) and not _holds(settings, template):  # It is another robot's, and unedited.
        yield Step(f"remove {settings}", settings.unlink)
        yield _write(settings, template)
    else:
        yield Step(f"keep {settings}")
    if root == SYSTEM:
        yield _run("systemd-sysusers", str(root / USERS))
        yield from _reloading()
        yield _run("udevadm", "trigger", "--action=add", "--attr-match=idVendor=8086")
    elif shutil.which("systemd-sysusers"):
        yield _run("systemd-sysusers", f"--root={root}")
    else:
        yield Step(f"leave the user and groups for systemd-sysusers to make from {root / USERS}")


def removal(root: Path) -> Iterator[Step]:
    """Edited settings, confirmations, recordings, the user and the groups all stay."""
    if root == SYSTEM and (root / UNIT).exists():
        yield _run("systemctl", "stop", "visloco")
    if root == SYSTEM and (root / WATCHDOG_UNIT).exists():
        yield _run("systemctl", "stop", WATCHDOG_UNIT.stem)
    if (root / ENABLED).is_symlink():
        yield Step(f"remove {root / ENABLED}", (root / ENABLED).unlink)
    for place, text in _own_files().items():
        path = root / place
        if _holds(path, text):
            yield Step(f"remove {path}", path.unlink)
        elif os.path.lexists(path):
            yield _set_aside(path)
    if os.path.lexists(settings := root / SETTINGS):
        yield (
            Step(f"remove {settings}", settings.unlink)
            if _is_template(settings)
            else Step(f"keep {settings}")
        )
    if root == SYSTEM:
        yield from _reloading()


def unit_text(python: Path, needed: list[Path], place: Path = UNIT) -> str:
    """Return the unit for an installation that `python` runs, and that reads the `needed` folders."""
    hidden = {path for path in needed if any(path.is_relative_to(folder) for folder in _HIDDEN)}
    binds = "".join(f"BindReadOnlyPaths={_quote(path)}\n" for path in sorted(hidden))
    unit = re.sub(r"/usr/bin/env (\S+)", lambda found: _quote(python.with_name(found[1])), _shipped(place))
    return unit.replace("PrivateTmp=yes\n", f"PrivateTmp=yes\n{binds}")


def _own_files() -> dict[Path, str]:
    needed = [Path(sys.prefix), Path(sys.base_prefix), _HERE.resolve().parent]
    units = {place: unit_text(Path(sys.executable), needed, place) for place in (UNIT, WATCHDOG_UNIT)}
    return units | {USERS: _shipped(USERS), RULES: _shipped(RULES)}


def _quote(path: Path) -> str:
    if re.search(r"""["'\\$:]""", str(path)) or not str(path).isprintable():
        raise InputError(f"a unit file cannot name {str(path)!r}; install visloco in /opt/visloco")
    return '"{}"'.format(str(path).replace("%", "%%"))


def _shipped(place: Path) -> str:
    return (_HERE / place.name).read_text(encoding="utf-8")


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _is_template(path: Path) -> bool:
    return any(_holds(path, _shipped(template)) for template in SETTINGS_TEMPLATES.values())


def _write(path: Path, text: str) -> Step:
    def take() -> None:
        os.umask(0o022)  # The service's own user must be able to read the file.
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)

    return Step(f"write {path}", take)


def _set_aside(path: Path) -> Step:
    """Keep a file that is of another version, or that someone has edited."""
    kept = path.with_name(f"{path.name}.old")
    while os.path.lexists(kept):
        kept = kept.with_name(f"{kept.name}.old")
    return Step(f"move {path} to {kept.name}", lambda: path.rename(kept))


def _reloading() -> Iterator[Step]:
    yield _run("systemctl", "daemon-reload")
    yield _run("udevadm", "control", "--reload")


def _run(*command: str) -> Step:
    def take() -> None:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise VislocoError(f"`{shlex.join(command)}` failed: {' '.join(done.stderr.split())}")

    return Step(f"run {shlex.join(command)}", take)
