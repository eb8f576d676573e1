"""Recordings of format version 1. The file is an excerpt that the first release wrote, and never changes."""

from pathlib import Path

import numpy as np

from visloco.runtime.policy.stage import PolicyMemory
from visloco.runtime.recording import migrations
from visloco.runtime.recording.layouts import leaves, missing
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.replay import Replay

FORMAT_1 = Path(__file__).with_name("format-1-stairs.mcap")


def test_it_is_a_laikago_with_two_cameras():
    recording = Recording(FORMAT_1)
    assert (recording.header.format_version, recording.header.robot) == (1, "laikago")
    assert (recording.load_robot().name, recording.cameras) == ("laikago", ["front", "rear"])


def test_arrays_by_camera_keep_their_two_entries_and_gain_two_zeros():
    stored, migrated = (
        next(batch for batch in Recording(FORMAT_1).batches("policy", as_stored=as_stored)).records["policy"]
        for as_stored in (True, False)
    )
    for old, new in (
        (stored["image_numbers"], migrated["image_numbers"]),
        (stored["action"]["image_time_s"], migrated["action"]["image_time_s"]),
    ):
        assert old.all()
        assert new.tolist() == [[*pair, 0, 0] for pair in old.tolist()]


def test_every_field_of_its_snapshots_has_a_place_today():
    recording = Recording(FORMAT_1)
    assert missing(PolicyMemory.layout, recording.migrated_layout("memory/policy")["memory"]) == []
    replay = Replay(recording, recording.header.load_settings(), None)
    replay.run()
    assert (replay.control.differences.first_tick > 0, recording.notes) == (True, [])


def test_a_field_that_the_table_forgets_is_named(monkeypatch):
    monkeypatch.setitem(migrations.CONTROL_MEMORY_RENAMES, "state.tick", "mislaid")
    recording = Recording(FORMAT_1)
    Replay(recording, recording.header.load_settings(), None).run()
    assert recording.notes == ["this release has no place for mislaid of control, so the replay may differ"]


def test_fields_move_by_their_longest_entry_even_out_of_an_array_of_records(monkeypatch):
    renames = {"old": "new", "old.b": "moved.here", "old.c": None, "views.x": "x"}
    monkeypatch.setitem(migrations._RENAMES_BY_TOPIC, "memory/control", renames)
    monkeypatch.setitem(migrations.GROWN_ARRAYS, "views", 4)
    memory = [("old", [("a", "f8"), ("b", "i4", 3), ("c", "f8")]), ("views", [("x", "u1", 2)], 2)]
    stored = np.array(
        [(7, ((1.5, (2, 3, 4), 9), [((5, 6),), ((7, 8),)]))], [("old", "i8"), ("memory", memory)]
    )
    (record,) = migrations.Migration("memory/control", stored.dtype).apply(stored)
    assert list(leaves(record["memory"].dtype)) == [("new", "a"), ("moved", "here"), ("x",)]
    assert (record["old"], record["memory"]["new"]["a"]) == (7, 1.5)
    assert record["memory"]["moved"]["here"].tolist() == [2, 3, 4]
    assert record["memory"]["x"].tolist() == [[5, 6], [7, 8], [0, 0], [0, 0]]
