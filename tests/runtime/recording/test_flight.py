"""The flight recorder's folder, its disk thread, and the search for a first cause."""

import shutil
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from daemons import until, visloco
from recordings import read_all, recorded_walk

from visloco.runtime.config.recorder import Recorder
from visloco.runtime.faults import Fault
from visloco.runtime.recording import flight
from visloco.runtime.recording.channels import LAYOUTS
from visloco.runtime.recording.events import Changes
from visloco.runtime.recording.incident import History, last_incident
from visloco.runtime.recording.outputs import FlightOutput, Preamble
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer_thread import WriterThread
from visloco.runtime.records import Mode


def fill(folder, minutes, faults):
    for number in range(1, minutes + 1):
        (folder / f"{number:06d}_20270101T000000Z.mcap").write_bytes(bytes(100))
    for number in faults:
        flight.fault_path(folder, number, 7).write_bytes(bytes(100))


def numbers(folder):
    return [f"{entry.number}{'!' * entry.is_fault}" for entry in flight.entries(folder)]


def test_quiet_minutes_go_first_and_then_the_oldest_fault(tmp_path):
    fill(tmp_path, 14, faults=[3, 8])
    (tmp_path / "000001_mine.mcap").write_bytes(bytes(5000))
    flight.make_room(tmp_path, 100, quota_bytes=1200, minutes_around=1)
    assert numbers(tmp_path) == ["2", "3", "3!", "4", "7", "8", "8!", "9", "12", "13", "14"]
    flight.make_room(tmp_path, 100, quota_bytes=700, minutes_around=1)
    assert numbers(tmp_path) == ["7", "8", "8!", "9", "13", "14"]
    flight.make_room(tmp_path, 100, quota_bytes=0, minutes_around=1)
    assert numbers(tmp_path) == ["14"]  # it is being written
    assert (tmp_path / "000001_mine.mcap").exists()


def test_a_disk_that_others_fill_costs_no_fault(tmp_path, monkeypatch):
    fill(tmp_path, 9, faults=[3])
    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    flight.make_room(tmp_path, 100, quota_bytes=10**9, minutes_around=1)
    assert numbers(tmp_path) == ["2", "3", "3!", "4", "8", "9"]


def test_a_bundle_joins_the_minutes_into_one_that_replays(tmp_path, monkeypatch):
    monkeypatch.setattr(flight, "MINUTE_TICKS", 2000)
    source = Recording(recorded_walk())
    header = source.header.model_copy(update={"unattended": False})
    preamble = Preamble(lambda: header, source.layouts, source.initial_memory, source.policy)
    output = FlightOutput(tmp_path / "flight", Recorder(), preamble, first_tick=0)
    for batch in source.batches(as_stored=True):
        batch.records.pop("memory/initial", None)
        output.write(batch)
    output.close()
    output.keep_fault(batch.records["tick"][-1:], {"front": []})
    *minutes, _ = flight.entries(tmp_path / "flight")
    assert len(minutes) == 2
    assert visloco("incident", tmp_path / "flight", "--out", tmp_path / "a.zip").returncode == 0
    joined = Path(zipfile.ZipFile(tmp_path / "a.zip").extract("recording.mcap", tmp_path))
    ticks = read_all(joined, "tick")["tick"]
    assert ticks.tolist() == read_all(recorded_walk(), "tick")["tick"].tolist()
    assert visloco("replay", joined).returncode == 0
    assert visloco("incident", tmp_path / "flight", "--out", tmp_path / "a.zip").returncode == 2


def test_a_stalled_disk_drops_batches_and_says_so():
    stall, done, disk = threading.Event(), [], WriterThread(Path("slow"), max_jobs=3)
    disk.submit(lambda: (done.append("first"), stall.wait()))
    until(lambda: done)
    for number in range(10):
        disk.submit(lambda number=number: done.append(number))
    assert disk.problem == "not recording to slow: the disk is too slow"
    stall.set()
    assert disk.finish() is None
    assert done == ["first", 0, 1, 2]


WALKING, STANDING, PASSIVE, FAULT = Mode.WALKING, Mode.STANDING, Mode.PASSIVE, Mode.FAULT
STALE, TILT, ESTOP = Fault.POLICY_STALE, Fault.TILT, Fault.ESTOP


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([(0, PASSIVE, STALE), (1, PASSIVE, 0), (2, PASSIVE, STALE)], None),
        ([(0, WALKING, 0), (5, WALKING, STALE), (6, FAULT, STALE | TILT)], (5, ["policy_stale"], [])),
        ([(0, WALKING, 0), (5, FAULT, ESTOP), (6, FAULT, ESTOP | TILT)], (5, ["estop"], [])),
        ([(0, WALKING, 0), (5, STANDING, STALE), (6, WALKING, 0), (7, FAULT, TILT)], (7, ["tilt"], [])),
        (
            [(0, WALKING, 0), (5, STANDING, STALE), (50, FAULT, STALE | TILT)],
            (50, ["tilt"], ["policy_stale"]),
        ),
        ([(0, WALKING, 0), (5, FAULT, TILT), (8, PASSIVE, 0), (9, PASSIVE, STALE)], (5, ["tilt"], [])),
    ],
)
def test_the_first_cause_of_the_last_fault(story, expected):
    ticks = np.zeros(len(story), LAYOUTS["tick"])
    seconds, ticks["state"]["mode"], ticks["state"]["faults"] = zip(*story, strict=True)
    ticks["tick"] = np.multiply(seconds, 250)
    found = last_incident(History(Recording(recorded_walk()).header, Changes().find(ticks)))
    assert (found and (found.tick / 250, found.causes, found.earlier)) == expected
