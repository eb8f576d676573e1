"""Finds a daemon and connects to it, on this computer or over TCP."""

import os
import socket
from pathlib import Path

import zmq

from visloco.runtime import addresses
from visloco.runtime.bus.keys import load_key_pair
from visloco.runtime.errors import InputError, VislocoError

PROBE_S = 0.2
HEARTBEAT_PERIOD_MS, HEARTBEAT_TIMEOUT_MS = 1000, 3000  # Heartbeats reveal a robot that has lost power.


class NoDaemonError(VislocoError):
    """No daemon listens, or it does not answer."""


class LocalEndpoint:
    def __init__(self, run_dir: Path) -> None:
        self.run_dir = run_dir.absolute()

    def __str__(self) -> str:
        return str(self.run_dir)

    def probe(self, name: str) -> None:
        """ZeroMQ retries in silence, so a plain socket finds out whether one can connect, and why not."""
        with socket.socket(socket.AF_UNIX) as plain:
            plain.settimeout(PROBE_S)
            try:
                plain.connect(str(self.run_dir / name))
            except PermissionError:
                raise VislocoError(self._denial(name)) from None
            except (BlockingIOError, TimeoutError):
                pass  # It listens, and is busy.
            except OSError:
                raise NoDaemonError(f"no daemon is running: looked in {self}") from None

    def connect(self, client: "zmq.Socket[bytes]", name: str) -> None:
        client.connect(f"ipc://{self.run_dir / name}")

    def silence(self) -> str:
        return f"the daemon in {self} does not answer"

    def _denial(self, name: str) -> str:
        may_enter = os.access(self.run_dir, os.X_OK)
        groups = dict.fromkeys([*([] if may_enter else [addresses.WATCH_GROUP]), str(addresses.GROUPS[name])])
        return (
            f"permission denied in {self}: this needs its owner, or the group {' and '.join(groups)}; "
            f"run `sudo usermod -aG {','.join(groups)} $USER` and log in again"
        )


class TcpEndpoint:
    def __init__(self, host: str, key_file: Path | None, robot_key: str | None) -> None:
        self._host, _, port = host.partition(":")
        if port and not (port.isdecimal() and 0 < int(port) < 65535):
            raise InputError(f"{host}: a host is NAME or NAME:PORT")
        if (key_file is None) != (robot_key is None):
            raise InputError("give both your key file and the robot's public key, or neither")
        self._port = int(port or addresses.DEFAULT_PORT)
        try:
            robot = robot_key and addresses.check_public_key(robot_key).encode()
        except ValueError as error:
            raise InputError(f"the robot's key is {error}") from None
        self._keys = (*load_key_pair(key_file), robot) if key_file and robot else None

    def __str__(self) -> str:
        return f"{self._host}:{self._port}"

    def probe(self, name: str) -> None:
        try:
            socket.create_connection((self._host, self._port_of(name)), timeout=2.0).close()
        except (OSError, UnicodeError) as error:
            raise NoDaemonError(f"no daemon is running: looked at {self} ({error})") from None

    def connect(self, client: "zmq.Socket[bytes]", name: str) -> None:
        if self._keys:
            client.curve_publickey, client.curve_secretkey, client.curve_serverkey = self._keys
        client.heartbeat_ivl, client.heartbeat_timeout = HEARTBEAT_PERIOD_MS, HEARTBEAT_TIMEOUT_MS
        client.connect(f"tcp://{self._host}:{self._port_of(name)}")

    def silence(self) -> str:
        return (
            f"the daemon at {self} does not answer; check the robot's key, "
            "and that yours is in its watch_keys, or to command, its command_keys"
        )

    def _port_of(self, name: str) -> int:
        return self._port + 1 if name == addresses.COMMAND else self._port


def find_daemons() -> list[LocalEndpoint]:
    """The user's own daemon comes before the service, so that a command for a simulation moves no robot."""
    found, folders = [], (addresses.user_run_dir(), addresses.SERVICE_RUN_DIR)
    for folder in folders:
        endpoint = LocalEndpoint(folder)
        try:
            if folder.lstat().st_uid == os.getuid() or folder == addresses.SERVICE_RUN_DIR:
                endpoint.probe(addresses.TELEMETRY)
                found.append(endpoint)
        except (OSError, NoDaemonError):
            continue
        except VislocoError:
            found.append(endpoint)  # Its first use names the group that the user lacks.
    if not found:
        raise NoDaemonError(f"no daemon is running: looked in {' and '.join(map(str, folders))}")
    return found
