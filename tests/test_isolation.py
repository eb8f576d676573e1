"""The suite cannot announce itself on a network, where a real robot might hear it."""

import os
import subprocess
import sys


def test_a_process_that_any_test_starts_has_only_loopback_or_no_dds():
    script = "import socket; print(*(name for _, name in socket.if_nameindex()))"
    interfaces = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert interfaces == ["lo"] or os.environ.get("VISLOCO_NO_DDS")
