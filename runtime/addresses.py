"""Where a daemon's sockets are, and who may use them. Clients import this, so it imports little."""

import os
import re
from pathlib import Path

SERVICE_RUN_DIR = Path("/run/visloco")
DEFAULT_PORT = 7450
WATCH_GROUP, COMMAND_GROUP = "visloco-watch", "visloco-command"

TELEMETRY, COMMAND, ESTOP, ANNOUNCE = "telemetry.sock", "command.sock", "estop.sock", "announce.sock"
GROUPS = {TELEMETRY: WATCH_GROUP, COMMAND: COMMAND_GROUP, ESTOP: COMMAND_GROUP, ANNOUNCE: None}


def user_run_dir() -> Path:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return Path(runtime, "visloco") if runtime else Path(f"/tmp/visloco-{os.getuid()}")


def check_public_key(key: str) -> str:
    if not re.fullmatch(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}", key):
        raise ValueError("not a public key, which is the 40 characters that `visloco keys` prints")
    return key
