import json
from pathlib import Path

import pybullet_data
import pytest
from daemons import visloco

from visloco.runtime.errors import VislocoError
from visloco.runtime.robot.description import shipped_robots
from visloco.runtime.robot.urdf.importer import import_urdf
from visloco.sim_backend.evaluation.robot_check import check_robot
from visloco.sim_backend.simulation import choose_simulation

BULLET = Path(pybullet_data.getDataPath())
UNITREE = Path(__file__).parents[3] / "shared" / "data" / "unitree"


@pytest.mark.parametrize(
    ("urdf", "physics"),
    [
        (UNITREE / "a1.urdf", "pybullet"),
        (BULLET / "a1/a1.urdf", "mujoco"),
        (BULLET / "aliengo/aliengo.urdf", "mujoco"),
    ],
)
def test_an_imported_robot_rises_trots_and_sits(urdf, physics, tmp_path):
    if not urdf.exists():
        pytest.skip("Unitree's URDFs are not here")
    if physics == "mujoco":
        pytest.importorskip("mujoco")
    (tmp_path / "robot.toml").write_text(import_urdf(urdf).text)
    found = check_robot(*choose_simulation(None, str(tmp_path / "robot.toml"), physics))
    assert found.forward_error_rms_mps < 0.03
    assert all(0.05 < share < 1 for share in found.torque_shares)


def test_the_command_checks_a_shipped_robot_by_name():
    result = visloco("robot", "check", "Laikago", "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["mean_speed_mps"] == pytest.approx(0.375, abs=0.03)


@pytest.mark.parametrize(
    ("old", "new", "task"), [("torque_nm = 40.0", "torque_nm = 11", "rise"), ("12.794", "1.0", "trot 3 m")]
)
def test_a_robot_that_cannot_is_told_what_went_wrong(old, new, task, tmp_path):
    (tmp_path / "weak.toml").write_text(shipped_robots()["laikago"].read_text().replace(old, new))
    with pytest.raises(VislocoError, match=f"^it did not {task}: "):
        check_robot(*choose_simulation(None, str(tmp_path / "weak.toml")))
