"""The folder of a daemon's Unix sockets, and the lock that keeps a second daemon out of it."""

import fcntl
import os
import shutil
import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from visloco.runtime import addresses
from visloco.runtime.bus.shared import Shared
from visloco.runtime.errors import InputError, VislocoError

MAX_SOCKET_PATH_BYTES = 107  # The size of Linux's sun_path.
LOCK_WAIT_S = 0.5  # The children of a killed supervisor need a moment to exit.


def default_run_dir() -> Path:
    return Path(os.environ.get("RUNTIME_DIRECTORY") or addresses.user_run_dir())


def claim(run_dir: Path, shared: Shared) -> None:
    """Lock the folder and listen in it. Children inherit both, so the lock lasts while any of them lives."""
    if max(len(bytes(run_dir / name)) for name in addresses.GROUPS) > MAX_SOCKET_PATH_BYTES:
        raise InputError(f"{run_dir}: too long a path for Unix sockets; give a shorter --run-dir")
    try:
        run_dir.mkdir(0o700 if run_dir == addresses.user_run_dir() else 0o755, parents=True, exist_ok=True)
        folder = shared.descriptor("run-dir", lambda: os.open(run_dir, os.O_RDONLY | os.O_DIRECTORY))
        if run_dir == addresses.user_run_dir() and run_dir.lstat().st_uid != os.getuid():
            raise InputError(f"{run_dir}: belongs to another user; give --run-dir")
        _lock(folder, run_dir)
        remove_sockets(run_dir)
        for name in addresses.GROUPS:
            shared.descriptor(name, partial(_listen, run_dir / name))
    except OSError as error:
        raise InputError(f"{run_dir}: cannot hold the daemon's sockets: {error.strerror}") from None


def remove_sockets(run_dir: Path) -> None:
    for name in addresses.GROUPS:
        with suppress(FileNotFoundError):
            if (run_dir / name).is_socket():
                (run_dir / name).unlink()


def _lock(folder: int, run_dir: Path) -> None:
    deadline_s = time.monotonic() + LOCK_WAIT_S
    while time.monotonic() < deadline_s:
        with suppress(BlockingIOError):
            return fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.05)
    raise VislocoError(f"a daemon already runs in {run_dir}; stop it, or give another --run-dir")


def _listen(path: Path) -> int:
    kind = socket.SOCK_DGRAM if path.name == addresses.ESTOP else socket.SOCK_STREAM
    listener = socket.socket(socket.AF_UNIX, kind | socket.SOCK_NONBLOCK)
    os.fchmod(listener.fileno(), 0o600)  # The file takes this mode, so it is never open to others.
    listener.bind(str(path))
    if group := addresses.GROUPS[path.name]:
        with suppress(LookupError, PermissionError):  # No service is installed, or we are not in its group.
            shutil.chown(path, group=group)
            path.chmod(0o660)
    if kind == socket.SOCK_STREAM:
        listener.listen(128)
    return listener.detach()
