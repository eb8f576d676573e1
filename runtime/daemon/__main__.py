"""A child process. Its name is the argument, and all else that it needs is JSON on standard input."""

import importlib
import json
import os
import signal
import sys

from visloco.runtime.backend import open_backend
from visloco.runtime.bus.shared import Shared
from visloco.runtime.child import Child
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.process import ANOTHER_VERSION, ROLES
from visloco.runtime.daemon.version import release
from visloco.runtime.errors import VislocoError
from visloco.runtime.plan import Plan


def main(name: str) -> int:
    linux.on_parent_death(signal.SIGKILL)
    linux.name_process(f"visloco-{name}")
    launch = json.load(sys.stdin)
    if launch["release"] != release():
        return ANOTHER_VERSION
    if launch["supervisor"] != os.getppid():  # The supervisor died before `on_parent_death`.
        return 1
    child = Child(name, Plan.model_validate(launch["plan"]), Shared(launch["descriptors"]))
    try:
        if name in ROLES:
            os.nice(ROLES[name].niceness)
            importlib.import_module(ROLES[name].module).run(child)
        else:
            open_backend(child.plan, child.shared).processes()[name](child)
    except VislocoError as error:
        child.problem = str(error)
        child.beat()
        return error.exit_status
    child.problem = None
    child.beat()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
