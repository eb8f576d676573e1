"""Settings of the daemon's processes and sockets."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from visloco.runtime.addresses import DEFAULT_PORT, check_public_key
from visloco.runtime.toml_schema import Section, quantity

Keys = Annotated[tuple[Annotated[str, AfterValidator(check_public_key)], ...], Field(max_length=256)]


class Tcp(Section):
    """Telemetry on `port`, and commands on the next one."""

    address: IPv4Address
    port: Annotated[int, quantity(1024, 65534)] = DEFAULT_PORT
    secret_key_file: Path | None = None  # the robot's own, from `visloco keys`
    watch_keys: Keys = ()
    command_keys: Keys = ()  # these may watch too

    @model_validator(mode="after")
    def _needs_keys(self) -> "Tcp":
        allowed = self.watch_keys + self.command_keys
        open_on_loopback = self.address.is_loopback and not (self.secret_key_file or allowed)
        if not (open_on_loopback or (self.secret_key_file and allowed)):
            raise ValueError(
                "give secret_key_file, and watch_keys or command_keys; `visloco keys` makes them"
            )
        return self


class Daemon(Section):
    realtime: bool = True  # ask for real-time priority and locked memory
    tcp: Tcp | None = None
