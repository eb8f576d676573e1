import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from visloco.runtime.config import Settings
from visloco.runtime.config.go2 import Go2
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError
from visloco.systemd.installer import RULES, SETTINGS, UNIT, USERS, WATCHDOG_UNIT, unit_text

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def install(root, *options):
    command = [sys.executable, "-m", "visloco.cli", "install", "--root", root, *options]
    return subprocess.run(command, capture_output=True, text=True)


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


@pytest.fixture
def root(tmp_path):
    assert install(tmp_path).returncode == 0
    return tmp_path


def test_a_dry_run_touches_nothing(tmp_path):
    assert f"would write {tmp_path / UNIT}" in install(tmp_path, "--dry-run").stdout
    assert not list(tmp_path.iterdir())


def test_undo_removes_all_that_was_written(root):
    places = [root / place for place in (UNIT, WATCHDOG_UNIT, SETTINGS, USERS, RULES)]
    assert install(root, "--undo", "--dry-run").returncode == 0
    assert all(place.exists() for place in places)
    assert install(root, "--undo").returncode == 0
    assert not any(place.exists() for place in places)


def test_edits_survive_another_install_and_an_undo(root):
    (root / SETTINGS).write_text("# mine")
    (root / UNIT).write_text("# edited")
    assert install(root).returncode == 0
    assert "Type=notify" in (root / UNIT).read_text()
    assert install(root, "--undo").returncode == 0
    assert (root / SETTINGS).read_text() == "# mine"
    assert (root / UNIT).with_name("visloco.service.old").read_text() == "# edited"


def test_a_root_that_is_a_file_gets_one_line(tmp_path):
    (tmp_path / "file").touch()
    done = install(tmp_path / "file")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_the_settings_file_has_no_address_and_shows_the_true_defaults(root):
    with pytest.raises(InputError, match=r"laikago\.address is required"):
        load_settings(root / SETTINGS)
    uncommented = re.sub(r"^# (?!serial)(\w+ = )", r"\1", (root / SETTINGS).read_text(), flags=re.MULTILINE)
    (root / SETTINGS).write_text(uncommented)
    settings = load_settings(root / SETTINGS)
    assert settings.model_dump() == Settings(laikago=Laikago(address=settings.laikago.address)).model_dump()
    assert settings.laikago.model_fields_set == set(Laikago.model_fields)


def test_a_go2_s_settings_replace_only_unedited_ones_and_show_the_true_defaults(root):
    assert install(root, "--robot", "Go2").returncode == 0
    with pytest.raises(InputError, match=r"go2\.interface is required"):
        load_settings(root / SETTINGS)
    uncommented = re.sub(r"^# (?!serial)(\w+ = )", r"\1", (root / SETTINGS).read_text(), flags=re.MULTILINE)
    (root / SETTINGS).write_text(uncommented)
    assert install(root, "--robot", "laikago").returncode == 0
    settings, go2 = load_settings(root / SETTINGS), Go2(interface="eth0")
    assert settings.model_dump(exclude={"go2"}) == Settings(robot="go2").model_dump(exclude={"go2"})
    assert settings.go2.model_fields_set == set(Go2.model_fields)
    for name in ("domain", "estop_button", "confirmation_file"):
        assert getattr(settings.go2, name) == getattr(go2, name)


@needs_systemd
@pytest.mark.parametrize("unit", [UNIT, WATCHDOG_UNIT])
def test_systemd_accepts_the_unit_and_finds_it_tight(root, unit):
    verified = analyze("verify", root / unit)
    assert verified.returncode == 0
    assert "visloco" not in verified.stderr
    security = analyze("security", "--offline=true", root / unit)
    if "unrecognized option" in security.stderr:
        pytest.skip("systemd before 250 cannot judge a unit offline")
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", security.stdout)[1]) <= 2.5


@needs_systemd
def test_the_user_and_both_groups_are_made(root):
    assert (root / "etc/passwd").read_text().startswith("visloco:")
    assert {"visloco-watch", "visloco-command"} <= set(
        re.findall(r"^[\w-]+", (root / "etc/group").read_text(), re.M)
    )


@needs_systemd
def test_an_odd_path_stays_one_word(tmp_path):
    folder = tmp_path / "my 100%h robot"
    folder.mkdir()
    (folder / "visloco-runtime").touch(0o755)
    (tmp_path / UNIT.name).write_text(unit_text(folder / "python", [folder]))
    verified = analyze("verify", tmp_path / UNIT.name)
    assert verified.returncode == 0
    assert "visloco" not in verified.stderr


def test_an_installation_in_a_home_is_let_through_the_sandbox():
    text = unit_text(Path("/home/a/venv/bin/python"), [Path("/home/a/venv"), Path("/usr")])
    assert re.findall("BindReadOnlyPaths=(.*)", text) == ['"/home/a/venv"']


@pytest.mark.parametrize("name", ["a\nUser=root", 'a"b', "a$HOME", "a\\", "a:b"])
def test_a_path_that_would_change_the_unit_is_refused(name):
    with pytest.raises(InputError):
        unit_text(Path("/opt", name, "python"), [])
