import os
import signal
from contextlib import ExitStack

import pytest
from private_network import NoNamespaceError, private_network

pytest_plugins = ["worlds"]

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
    """A file's tests share a worker, and so its fixtures. Files that start daemons all share one."""
    for item in items:
        starts_daemons = hasattr(item.module, "Daemon") or hasattr(item.module, "Subject")
        item.add_marker(pytest.mark.xdist_group("daemons" if starts_daemons else item.module.__name__))
