import os
import signal
from contextlib import ExitStack

import pytest
from private_network import NoNamespaceError, private_network

pytest_plugins = ["worlds"]

# The workers fill the cores already. Spinning BLAS threads made the MPC's oracle tens of times slower.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# The tests start hundreds of Pythons, which should not each compile the same source.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A shell's background job ignores Ctrl-C, and so would every command that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """No test, and nothing that it starts, can reach a network. Failing that, none can open DDS."""
    stack = ExitStack()
    config.add_cleanup(stack.close)
    try:
        stack.enter_context(private_network())
    except NoNamespaceError:
        os.environ["VISLOCO_NO_DDS"] = "1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a worker, and so its fixtures. All that run daemons in real time share one."""
    for item in items:
        in_real_time = {"Daemon", "fill_cache"} & vars(item.module).keys() and not item.get_closest_marker(
            "unhurried"
        )
        item.add_marker(pytest.mark.xdist_group("daemons" if in_real_time else item.module.__name__))
