"""Every setting: typed, with its unit, range and default."""

from typing import Literal

from visloco.runtime.config.camera import Cameras
from visloco.runtime.config.control import Control, Payload
from visloco.runtime.config.daemon import Daemon
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.config.recorder import Recorder
from visloco.runtime.config.safety import Safety
from visloco.runtime.toml_schema import Section


class Settings(Section):
    version: Literal[1] = 1
    camera: Cameras = Cameras()
    control: Control = Control()
    daemon: Daemon = Daemon()
    laikago: Laikago | None = None
    payload: Payload = Payload()
    recorder: Recorder = Recorder()
    safety: Safety = Safety()
