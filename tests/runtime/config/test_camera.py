from typing import get_args

import pytest
from pydantic import ValidationError

from visloco.runtime.config import Settings
from visloco.runtime.config.camera import ModeName
from visloco.runtime.config.d435 import MODES


def test_every_mode_has_its_name():
    assert get_args(ModeName) == tuple(mode.name for mode in MODES.values())


@pytest.mark.parametrize(
    ("role", "table", "size"),
    [
        ("front", {"mode": "848x480"}, (848, 480)),
        ("rear", {"mode": "424x240"}, (424, 240)),
        ("rear", {"position_m": (-0.2, 0, -0.13)}, (480, 270)),
    ],
)
def test_modes_that_suit_the_mount_are_accepted(role, table, size):
    assert getattr(Settings(camera={role: table}).camera, role).depth_mode.size == size


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"rear": {"mode": "848x480"}}, "nearer than 0.195 m, but stairs come within 0.14 m"),
        ({"front": {"mode": "1280x720"}}, "nearer than 0.28 m"),
        ({"front": {"mode": "640x480"}}, "invalid band"),
        ({"front": {"serial": "1"}, "rear": {"serial": "1"}}, "same serial"),
        ({"front": {"recording": "a.bag", "feed": "a"}}, "not both"),
    ],
)
def test_settings_that_cannot_work_are_refused(tables, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(camera=tables)
