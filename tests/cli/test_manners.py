"""What all commands share: how they end, what they may overwrite, and how they name a missing extra."""

import os
import signal
import subprocess
import sys

import pytest

from visloco.runtime.daemon.version import release
from visloco.runtime.extras import _requirement, install_command

VISLOCO, RUNTIME = "visloco.cli", "visloco.cli.runtime"
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def run(module, *arguments, stdout=subprocess.PIPE, env=BUFFERED):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=env)


def test_version():
    assert run(VISLOCO, "--version").stdout == f"visloco {release()}\n"


@pytest.mark.parametrize(("module", "word"), [(VISLOCO, "estop"), (RUNTIME, "lockstep")])
@pytest.mark.parametrize(("arguments", "status"), [((), 2), (("-h",), 0)])
def test_help_is_easy_to_find(module, word, arguments, status):
    done = run(module, *arguments)
    assert (word in done.stdout + done.stderr, done.returncode) == (True, status)


@pytest.mark.parametrize(
    "words", ["policy check stock --robot", "robot check go2 --seed", "course import yard.ply --out"]
)
def test_a_subcommand_refuses_a_repeated_option(words):
    *command, option = words.split()
    done = run(VISLOCO, *command, option, 1, option, 2)
    assert (done.returncode, f"{option} was given 2 times" in done.stderr) == (2, True)


def test_a_full_disk_gets_one_line():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = run(VISLOCO, "--version", stdout=full)
    assert (done.returncode, done.stderr) == (1, "error: No space left on device\n")


def test_a_closed_pipe_gets_none():
    reader, writer = os.pipe()
    os.close(reader)
    done = run(VISLOCO, "--version", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


def test_an_ascii_terminal_is_served():
    done = run(VISLOCO, "depth", "--help", env=BUFFERED | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "24 ? 32" in done.stdout) == (0, True)


@pytest.mark.parametrize(("module", "arguments"), [(VISLOCO, ["check"]), (RUNTIME, ["--backend", "none"])])
def test_ctrl_c_while_a_command_loads_is_quiet(module, arguments):
    press_on_import = (
        "import runpy, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def hook(event, values):\n"
        "    if event == 'import' and values[0] == 'visloco.runtime.config':\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "sys.addaudithook(hook)\n"
        f"runpy.run_module({module!r}, run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", press_on_import, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (128 + signal.SIGINT, "")


@pytest.mark.parametrize("command", [(RUNTIME, "--backend", "sim"), (VISLOCO, "emulate")])
def test_a_report_never_replaces_a_recording(tmp_path, command):
    (recording := tmp_path / "walk.MCAP").write_text("yesterday's walk")
    done = run(*command, "--duration", 0.1, "--report", recording)
    assert (done.returncode, done.stderr.count("\n"), recording.read_text()) == (2, 1, "yesterday's walk")


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": "file:///my%20code", "dir_info": {"editable": True}}, ["--editable", "/my code[hw]"]),
        ({"url": "file:///code", "dir_info": {}}, ["/code[hw]"]),
        (
            {"url": "file:///visloco-1-py3-none-any.whl", "archive_info": {}},
            ["/visloco-1-py3-none-any.whl[hw]"],
        ),
        (
            {"url": "file:///code", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ["visloco[hw] @ git+file:///code@abc"],
        ),
        ({}, ["PATH/TO/CHECKOUT[hw]"]),
    ],
)
def test_an_extra_comes_from_where_visloco_did(origin, expected):
    assert _requirement(origin, "hw") == expected


def test_an_extra_goes_into_this_environment():
    assert install_command("view").startswith(f"{sys.executable} -m pip install ")
