import pytest
from constant_policy import write_constant_policy
from daemons import Daemon, visloco

from visloco.runtime.config.load import load_settings

ACTUAL = """
[camera.front]
pitch_deg = 71
position_m = [0.32, 0, 0.03]

[payload]
mass_kg = 2
position_m = [0.1, 0, 0.15]
"""


def test_it_measures_a_running_daemon_and_prints_settings(tmp_path):
    (tmp_path / "actual.toml").write_text(ACTUAL)
    policy = write_constant_policy(tmp_path / "policy.onnx")
    options = (
        "--idle",
        "--terrain",
        "flat",
        "--seed",
        0,
        "--policy",
        policy,
        "--config",
        tmp_path / "actual.toml",
    )
    with Daemon(*options).ready() as daemon:
        lying = daemon.command("calibrate")
        assert (lying.returncode, lying.stdout, daemon.client.status().mode) == (1, "", "passive")
        assert "visloco stand" in lying.stderr
        daemon.client.stand()
        result = daemon.command("calibrate", "--payload-kg", 2)
    assert result.returncode == 0, result.stderr
    (tmp_path / "found.toml").write_text(result.stdout)
    found = load_settings(tmp_path / "found.toml")
    # The simulator adds a mount error of its own, of up to 0.5° and 3 mm.
    assert (found.camera.front.pitch_deg, found.camera.rear.pitch_deg) == pytest.approx((71, 65), abs=0.8)
    assert found.camera.front.position_m == pytest.approx((0.32, 0, 0.03), abs=0.005)
    assert found.payload.position_m == pytest.approx((0.1, 0, 0.15), abs=0.05)


@pytest.mark.parametrize("mass", ["-1", "7", "nan"])
def test_an_impossible_payload_is_bad_usage(tmp_path, mass):
    result = visloco("calibrate", "--payload-kg", mass, "--run-dir", tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "from 0 to 6" in result.stderr
