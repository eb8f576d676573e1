import json
import re

import numpy as np
import pytest
import typer
from daemons import visloco
from recordings import editing, read_all, recorded_walk, rewrite, write_seeing_policy

from visloco.cli.replay import replay as replay_command
from visloco.runtime.control import controller
from visloco.runtime.errors import InputError
from visloco.runtime.policy.network import Network
from visloco.runtime.recording.layouts import describe, from_description
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.replay import Replay
from visloco.runtime.robot.description import load_robot


def replay(path, **span):
    recording = Recording(path, **span)
    run = Replay(recording, recording.header.load_settings(), Network(recording.policy, path))
    run.run()
    return run.control.differences, run.policy.differences, recording.notes


def change_tick(tick, change):
    def edit(ticks):
        for record in ticks:
            if record["tick"] == tick:
                change(record)

    return editing(tick=edit)


def test_an_unchanged_run_gives_the_same_bits():
    result = visloco("replay", recorded_walk())
    assert (result.returncode, result.stderr) == (0, "")
    assert f"control  {len(read_all(recorded_walk(), 'tick'))} steps" in result.stdout
    assert f"policy   {len(read_all(recorded_walk(), 'policy'))} steps" in result.stdout
    assert "bit for bit" in result.stdout


def test_an_excerpt_starts_from_the_snapshots_in_it():
    control, policy, notes = replay(recorded_walk(), from_s=5.0)
    assert (control.first_tick, policy.first_tick) == (1500, 3500)
    assert policy.steps > 10
    assert (control.fields, policy.fields, notes) == ({}, {}, [])


def test_it_goes_on_after_a_gap(tmp_path):
    def lose(batch):
        for topic, records in batch.records.items():
            batch.records[topic] = records[(records["tick"] < 1100) | (records["tick"] >= 1300)]

    control, policy, (note,) = replay(rewrite(recorded_walk(), tmp_path / "gap.mcap", lose))
    assert "has gaps" in note
    assert control.steps == control.last_tick + 1 - 400
    assert policy.last_tick > 3500
    assert (control.fields, policy.fields) == ({}, {})


def test_one_bit_of_one_torque_is_the_first_difference(tmp_path):
    def nudge(record):
        record["state"]["torque_nm"][2, 1] = np.nextafter(record["state"]["torque_nm"][2, 1], np.inf)

    result = visloco("replay", rewrite(recorded_walk(), tmp_path / "a.mcap", change_tick(1234, nudge)))
    assert result.returncode == 1
    assert "first difference: control at 4.936 s, tick 1234: torque_nm[RR, thigh] was" in result.stdout
    assert re.findall(r"(\d+) steps differ", result.stdout) == ["1"]


def test_scripts_get_one_json_object(tmp_path, capsys):
    replay_command(recorded_walk(), to_s=1.0, as_json=True)
    same = json.loads(capsys.readouterr().out)
    assert (same["identical"], same["first_difference"]) == (True, None)
    assert same["control"] == {"steps": 250, "ticks": [0, 249], "differences": {}}
    assert same["recorded"] == same["replayed"]

    def spoil(record):
        record["state"]["torque_nm"][2, 1] = np.nan

    with pytest.raises(typer.Exit):
        replay_command(
            rewrite(recorded_walk(), tmp_path / "a.mcap", change_tick(100, spoil)), to_s=1.0, as_json=True
        )
    other = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    torque_nm = read_all(recorded_walk(), "tick")["state"]["torque_nm"][100, 2, 1]
    assert other["identical"] is False
    assert other["first_difference"] == {
        **{"stage": "control", "tick": 100, "time_s": 0.4, "field": "torque_nm", "index": [2, 1]},
        **{"recorded": None, "replayed": torque_nm},
    }
    assert other["control"]["differences"]["torque_nm"]["steps"] == 1


def test_the_answers_come_from_the_inputs(tmp_path):
    def shake(record):
        record["sensors"]["gyro_body_radps"][0] += 0.01

    def raise_ground(batch):
        for record in batch.records.get("image/front", ()):
            record["image"]["depth_m"] -= 0.02 * (record["tick"] >= 2000)

    control, _, _ = replay(rewrite(recorded_walk(), tmp_path / "a.mcap", change_tick(900, shake)), to_s=6)
    assert control.fields["torque_nm"].first.tick == 900
    assert control.fields["torque_nm"].steps <= 100  # until the next snapshot
    control, policy, _ = replay(rewrite(recorded_walk(), tmp_path / "b.mcap", raise_ground))
    assert 2000 <= policy.fields["foothold_odom_m"].first.tick < 2250
    assert not control.fields


def test_another_policy_shows_how_the_footholds_would_move(tmp_path):
    result = visloco("replay", recorded_walk(), "--policy", write_seeing_policy(tmp_path / "p.onnx", 0.05))
    assert result.returncode == 1
    assert "first difference: policy" in result.stdout
    shifts_m = list(map(float, re.findall(r"x ([-+][\d.]+)", result.stdout)))
    assert shifts_m == pytest.approx([0.05] * 5, abs=0.02)


def test_other_settings_win_over_a_snapshot(tmp_path):
    (tmp_path / "heavy.toml").write_text("[payload]\nmass_kg = 2\n")
    result = visloco("replay", recorded_walk(), "--config", tmp_path / "heavy.toml", "--from", 5, "--to", 7)
    assert result.returncode == 1
    assert "first difference: control at 6.000 s" in result.stdout


def test_new_tuning_wins_over_a_snapshot(monkeypatch):
    tuning = controller.default_tuning(load_robot("laikago").record())
    tuning["clearance_m"] += 0.02
    monkeypatch.setattr(controller, "default_tuning", lambda robot: tuning)
    control, _, _ = replay(recorded_walk(), from_s=5.0, to_s=7.0)
    assert "torque_nm" in control.fields


def test_a_file_with_other_layouts_replays_from_its_start_and_says_what_an_excerpt_lacks(tmp_path):
    layouts = Recording(recorded_walk()).layouts

    def altered(topic, part, dropped):
        fields = describe(layouts[topic])
        members = next(members for name, members, _ in fields if name == part)
        members[:] = [["retired", "float64", [3]], *(each for each in members[::-1] if each[0] != dropped)]
        return from_description(fields)

    older = {topic: altered(topic, "memory", "estimate") for topic in ("memory/control", "memory/initial")}
    path = rewrite(
        recorded_walk(), tmp_path / "old.mcap", layouts=older | {"tick": altered("tick", "state", "phase")}
    )
    control, policy, notes = replay(path, to_s=5.0)
    assert (control.steps, control.fields, policy.fields, notes) == (1250, {}, {}, [])
    (note,) = replay(path, from_s=5.0, to_s=7.0)[2]
    assert note.startswith("the snapshot of control lacks estimate.")


def test_without_its_policy_control_alone_is_replayed(tmp_path):
    result = visloco("replay", rewrite(recorded_walk(), tmp_path / "a.mcap", policy=False), "--to", 3)
    assert result.returncode == 0
    assert "policy   not replayed" in result.stdout
    assert "give --policy" in result.stderr


def test_a_stretch_with_nothing_to_check_is_no_success():
    result = visloco("replay", recorded_walk(), "--from", 500)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ('robot = "go2"', "its robot is go2, but .* is a recording of laikago"),
        ("[camera.rear]\nenabled = false", "its cameras are front, but .* was recorded with front, rear"),
    ],
)
def test_settings_for_another_robot_or_other_cameras_are_refused(tmp_path, settings, reason):
    (tmp_path / "other.toml").write_text(settings)
    with pytest.raises(InputError, match=reason):
        replay_command(recorded_walk(), config=tmp_path / "other.toml")
