"""A simulation that a script starts, steps and ends by itself."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from visloco.client.client import Client
from visloco.client.endpoint import NoDaemonError
from visloco.runtime.errors import InputError, VislocoError

POLL_S = 0.05
TIMEOUT_S = 30.0  # Simulated time waits for a busy computer, so the client does too.


class SimulatedRobot(Client):
    """A client with a stepped simulation of its own. The same script gives the same run every time.

    `options` are those of `visloco-runtime`, as in `SimulatedRobot("--terrain", "stairs", "--seed", 3)`.
    """

    def __init__(self, *options: object) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="visloco-")
        run_dir, self._log = Path(self._folder.name, "run"), Path(self._folder.name, "log")
        super().__init__(run_dir, timeout_s=TIMEOUT_S)
        program = [sys.executable, "-m", "visloco.cli.runtime", "--backend", "sim", "--stepped"]
        with self._log.open("w") as log:
            command = [*program, "--run-dir", str(run_dir), *map(str, options)]
            self._daemon = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            self._await_start()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """End the simulation. A recording or a report is complete once this returns."""
        super().close()
        self._daemon.terminate()
        self._daemon.wait()
        self._folder.cleanup()

    def _await_start(self) -> None:
        while (status := self._daemon.poll()) is None:
            with suppress(NoDaemonError):
                if "ready after" in self._log.read_text():
                    self._commander.greet()
                    return
            time.sleep(POLL_S)
        reason = self._log.read_text().rpartition("error: ")[2].strip()
        raise (InputError if status == InputError.exit_status else VislocoError)(reason)
