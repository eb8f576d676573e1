"""`visloco check`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from visloco.runtime.backend import open_backend
from visloco.runtime.bus.keys import load_key_pair
from visloco.runtime.bus.shared import Shared
from visloco.runtime.config.load import load_settings
from visloco.runtime.daemon.version import release
from visloco.runtime.plan import Plan
from visloco.runtime.policy.network import load_policy

SERVICE_SETTINGS = Path("/etc/visloco/visloco.toml")


def check(
    config: Annotated[Path | None, typer.Option(help=f"Settings; else {SERVICE_SETTINGS}, if there.")] = None,
    policy: Annotated[str, typer.Option(help="A shipped policy's name, or an ONNX file.")] = "stock",
) -> None:
    """Check settings and policy as this version's daemon would. It opens no device and starts nothing."""
    config = config or (SERVICE_SETTINGS if SERVICE_SETTINGS.exists() else None)
    settings = load_settings(config)
    backend = "hw" if settings.laikago or settings.go2 or config == SERVICE_SETTINGS else "sim"
    with closing(Shared()) as shared:
        open_backend(Plan(backend=backend, run_dir=Path(), settings=settings), shared).check()
    if (tcp := settings.daemon.tcp) and tcp.secret_key_file:
        load_key_pair(tcp.secret_key_file)
    network = load_policy(policy, settings)
    print(f"visloco {release()} accepts {config or 'the default settings'} and {network.path}")
