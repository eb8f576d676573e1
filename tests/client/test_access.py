"""Who may watch and who may command."""

import grp
import os
import socket
import stat
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from daemons import Daemon, visloco

from visloco.client import Client, VislocoError
from visloco.client.endpoint import LocalEndpoint
from visloco.runtime import addresses
from visloco.runtime.bus import run_dir
from visloco.runtime.bus.keys import create_key_file, load_key_pair
from visloco.runtime.bus.shared import Shared
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError

NOBODY = 65534


@pytest.fixture
def claimed(monkeypatch):
    """Sockets whose watching group is our own, and whose commanding group does not exist."""
    monkeypatch.setitem(addresses.GROUPS, addresses.TELEMETRY, grp.getgrgid(os.getgid()).gr_name)
    for name in (addresses.COMMAND, addresses.ESTOP):
        monkeypatch.setitem(addresses.GROUPS, name, "visloco-command-absent")
    with tempfile.TemporaryDirectory() as folder, closing(Shared()) as shared:
        Path(folder).chmod(0o755)
        umask = os.umask(0)
        run_dir.claim(Path(folder), shared)
        os.umask(umask)
        yield Path(folder)


def test_sockets_are_closed_to_all_but_owner_and_group(claimed):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in claimed.iterdir()}
    assert modes == dict.fromkeys(addresses.GROUPS, 0o600) | {addresses.TELEMETRY: 0o660}


def test_a_watcher_may_not_command_and_is_told_the_group(claimed):
    endpoint, user = LocalEndpoint(claimed), os.geteuid()
    if user == 0:
        os.seteuid(NOBODY)
    else:
        (claimed / addresses.COMMAND).chmod(0)
    try:
        endpoint.probe(addresses.TELEMETRY)
        with pytest.raises(VislocoError, match="the group visloco-command"):
            endpoint.probe(addresses.COMMAND)
    finally:
        os.seteuid(user)


def test_keys_are_private_and_never_replaced(tmp_path):
    first, again = (visloco("keys", tmp_path / "my.key").stdout.strip() for _ in range(2))
    assert first == again == load_key_pair(tmp_path / "my.key")[0].decode()
    assert stat.S_IMODE((tmp_path / "my.key").stat().st_mode) == 0o600
    (tmp_path / "notes").write_text("something else")
    assert visloco("keys", tmp_path / "notes").returncode == 2


@pytest.mark.parametrize("rest", ["", 'secret_key_file = "robot.key"', f'watch_keys = ["{"a" * 40}"]'])
def test_tcp_off_loopback_needs_keys(tmp_path, rest):
    (tmp_path / "robot.toml").write_text(f'[daemon.tcp]\naddress = "0.0.0.0"\n{rest}')
    with pytest.raises(InputError, match="visloco keys"):
        load_settings(tmp_path / "robot.toml")


def free_port_pair():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, socket.socket() as second:
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port + 1))
            except (OSError, OverflowError):
                continue
            return port


def test_over_tcp_each_key_has_only_its_own_rights(tmp_path):
    public, port = {}, free_port_pair()
    for name in ("robot", "watcher", "driver", "stranger"):
        create_key_file(tmp_path / name)
        public[name] = load_key_pair(tmp_path / name)[0].decode()
    (tmp_path / "robot.toml").write_text(
        f'[daemon.tcp]\naddress = "127.0.0.1"\nport = {port}\nsecret_key_file = "{tmp_path / "robot"}"\n'
        f'watch_keys = ["{public["watcher"]}"]\ncommand_keys = ["{public["driver"]}"]'
    )

    def client(name, timeout_s):
        keys = {"key_file": tmp_path / name, "robot_key": public["robot"]} if name else {}
        return Client(host=f"127.0.0.1:{port}", timeout_s=timeout_s, **keys)

    with Daemon("--idle", "--terrain", "flat", "--config", tmp_path / "robot.toml").ready() as daemon:
        for name, request in [
            ("watcher", "estop"),
            *((n, r) for n in ("stranger", "") for r in ("estop", "status")),
        ]:
            with client(name, 0.5) as refused, pytest.raises(VislocoError, match="command_keys"):
                getattr(refused, request)()
        with client("watcher", 20) as watcher, client("driver", 20) as driver:
            assert watcher.status().mode == "passive"
            driver.estop()
            assert driver.status().mode == "fault"
            driver.reset()
        assert daemon.client.status().mode == "passive"  # the Unix sockets need no key
