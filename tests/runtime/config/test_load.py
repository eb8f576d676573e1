from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError
from visloco.runtime.toml_file import MAX_FILE_BYTES

CLEAN = '[payload]\nmass_kg = 2.5\n\n[control]\nsolver = "osqp"\n'


def load(tmp_path, content):
    path = tmp_path / "robot.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(path)


@pytest.mark.parametrize(
    "content", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.upper(), f"\n\n  {CLEAN}\n\n"]
)
def test_a_file_loads_as_people_save_it(tmp_path, content):
    loaded = load(tmp_path, content)
    assert (loaded.payload.mass_kg, loaded.control.solver) == (2.5, "osqp")


REFUSALS = [
    ("[payload]\nmas_kg = 1", "unknown key payload.mas_kg; did you mean mass_kg?"),
    ("[payload]\nmass = 1", "did you mean mass_kg?"),
    ("mass_kg = 1", "did you mean payload.mass_kg?"),
    ("[paylod]", "did you mean payload?"),
    ("[payload]\nmass_kg = 60", "payload.mass_kg = 60 is out of range: it must be from 0 to 6 kg"),
    ("[payload]\nmass_kg = nan", "from 0 to 6 kg"),
    ("[payload]\nmass_kg = true", "must be a number, not true"),
    ("[payload]\nposition_m = [0, 0, 9]", "position_m[3] = 9 is out of range: it must be from -0.3 to 0.3 m"),
    ("[payload]\nposition_m = [0, 0]", "payload.position_m must have 3 entries, not 2"),
    ("[payload]\nmass_kg = 1\nMASS_KG = 2", "given twice"),
    ("[camera.front]\nserial = 12345", "camera.front.serial must be text in quotes"),
    ("[control]\nsolver = 'fast'", "'active-set' or 'osqp'"),
    ("version = 2\n[future]", "this visloco reads version 1"),
    ("version = '1'", "without quotes"),
    ("payload = 3", "payload must be a table"),
    ("[payload", "not valid TOML"),
    ("[payload]\nmass_kg =\xa01", r"line 2, column 10): 'mass_kg =\xa01'"),
    (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ("a = " + "[" * 5000, "nested too deeply"),
    ("a." * 100_000 + "a = 1", "nested too deeply"),
    (" " * (MAX_FILE_BYTES + 1), "larger than the limit"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_a_refusal_is_one_line_with_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, content)
    assert str(refusal.value).startswith(f"{tmp_path / 'robot.toml'}: ")
    assert cause in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_paths_are_from_the_files_folder_or_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    loaded = load(
        tmp_path,
        '[camera.front]\nrecording = "bags/a.bag"\n[camera.rear]\nrecording = "/bags/b.bag"\n'
        f'[daemon.tcp]\naddress = "127.0.0.1"\nsecret_key_file = "~/robot.key"\nwatch_keys = ["{"a" * 40}"]',
    )
    assert [camera.recording for camera in loaded.camera.mounted().values()] == [
        tmp_path / "bags/a.bag",
        Path("/bags/b.bag"),
    ]
    assert loaded.daemon.tcp.secret_key_file == Path("/home/someone/robot.key")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.toml: No such file"):
        load_settings(tmp_path / "absent.toml")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.text('[]{}=.,"\n01e-atrue', max_size=8))
def test_a_damaged_file_loads_or_is_refused_in_one_line(tmp_path_factory, start, length, damage):
    try:
        outcome = repr(load(tmp_path_factory.getbasetemp(), CLEAN[:start] + damage + CLEAN[start + length :]))
    except InputError as error:
        outcome = str(error)
    assert "\n" not in outcome


def test_every_setting_is_in_the_manual():
    page = (Path(__file__).parents[3] / "docs" / "settings.md").read_text()
    names = {name for table in Settings.model_json_schema()["$defs"].values() for name in table["properties"]}
    assert {name for name in names if f"`{name}`" not in page and f".{name}]" not in page} == set()
