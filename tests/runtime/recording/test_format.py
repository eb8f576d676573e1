"""The file: what other programs make of it, and what we make of one that is damaged or not ours."""

import hashlib
import json
import re
import resource
import struct
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from daemons import visloco
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer
from recordings import read_all, recorded_walk, rewrite

from visloco.client.summary import RunSummary
from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.recording.channels import Batch
from visloco.runtime.recording.layouts import convert, describe, from_description, missing
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer import RecordingWriter

CODES = {"bool": "?", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
CODES |= {"int64": "q", "uint64": "Q", "float32": "f", "float64": "d", "time": "Q"}


def decode_ros1(schema, data):
    """By ROS's rules and the schema's text alone."""
    types = dict(part.split("\n", 1) for part in re.split(r"=+\nMSG: ", "\n" + schema))
    offset = 0

    def read(kind, count=None):
        nonlocal offset
        if kind == "string":
            return bytes(read("uint8", "")).decode()
        if count is not None:
            return [read(kind) for _ in range(int(count or read("uint32")))]
        if kind in CODES:
            (value,) = struct.unpack_from("<" + CODES[kind], data, offset)
            offset += struct.calcsize(CODES[kind])
            return value
        lines = re.finditer(r"^([\w/]+)(?:\[(\d*)\])? (\w+)", types[kind], re.MULTILINE)
        return {line[3]: read(line[1], line[2]) for line in lines}

    message = read("")
    assert offset == len(data)
    return message


def ticks_by_mcap(path):
    with path.open("rb") as file:
        return sum(1 for _ in make_reader(file, validate_crcs=True).iter_messages(["tick"]))


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """Six batches of five ticks."""
    header, path = Recording(recorded_walk()).header, tmp_path_factory.mktemp("short") / "short.mcap"
    ticks = read_all(recorded_walk(), "tick", to_s=0.12)
    writer = RecordingWriter(path, header, {"tick": ticks.dtype})
    for part in np.split(ticks, 6):
        writer.write(Batch({"tick": part}))
    writer.close()
    return path


def test_every_topic_decodes_by_its_schema_alone():
    with recorded_walk().open("rb") as file:
        last = {
            channel.topic: (schema, message) for schema, channel, message in make_reader(file).iter_messages()
        }
    assert json.loads(last.pop("status")[1].data)["backend"] == "sim"
    decoded = {
        topic: decode_ros1(schema.data.decode(), message.data) for topic, (schema, message) in last.items()
    }
    assert decoded.keys() == {*Recording(recorded_walk()).layouts, "depth/front", "depth/rear"}
    tick, image = read_all(recorded_walk(), "tick")[-1], read_all(recorded_walk(), "image/rear")[-1]["image"]
    assert decoded["tick"]["state"]["torque_nm"] == tick["state"]["torque_nm"].ravel().tolist()
    assert decoded["tick"]["state"]["position_odom_m"][0] == pytest.approx(0.3 * 13, rel=0.15)
    picture = decoded["depth/rear"]
    assert (picture["height"], picture["width"], picture["encoding"]) == (24, 32, "32FC1")
    assert bytes(picture["data"]) == image["depth_m"].tobytes()


def test_it_holds_the_settings_and_the_policy_with_its_hash():
    with recorded_walk().open("rb") as file:
        reader = make_reader(file)
        (metadata,), (policy,) = reader.iter_metadata(), reader.iter_attachments()
    assert Settings.model_validate_json(metadata.metadata["settings"]) == Settings()
    assert metadata.metadata["policy_sha256"] == hashlib.sha256(policy.data).hexdigest()


def test_a_minute_takes_under_20_mb():
    ticks = read_all(recorded_walk(), "tick")["tick"]
    assert ticks.tolist() == list(range(len(ticks)))
    assert recorded_walk().stat().st_size / len(ticks) * 250 * 60 < 20e6


def test_the_file_is_whole_after_every_batch(short, tmp_path):
    source, path = Recording(short), tmp_path / "open.mcap"
    writer = RecordingWriter(path, source.header, source.layouts)
    for count, batch in enumerate(source.batches("tick"), 1):
        writer.write(batch)
        assert ticks_by_mcap(path) == 5 * count
    writer.close()
    with pytest.raises(FileExistsError):
        RecordingWriter(path, source.header, source.layouts)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_a_whole_file_that_goes_on_when_there_is_room(short, tmp_path):
    source, path = Recording(short), tmp_path / "full.mcap"
    first, waiting, lost, later, *_ = source.batches("tick")
    writer = RecordingWriter(path, source.header, source.layouts)
    writer.write(first)
    for batch in (waiting, lost):
        with files_limited_to(path.stat().st_size + 100), pytest.raises(OSError, match="too large"):
            writer.write(batch)
        assert ticks_by_mcap(path) == 5
    writer.write(later)
    writer.close()
    kept = np.concatenate([batch.records["tick"] for batch in (first, waiting, later)])
    assert read_all(path, "tick").tobytes() == kept.tobytes()
    assert ticks_by_mcap(path) == 15


@settings(max_examples=60, deadline=None, derandomize=True)
@given(share=st.floats(0, 1, exclude_max=True), flip=st.integers(0, 255))
def test_damage_anywhere_gives_true_ticks_or_one_line(short, share, flip):
    data, whole = bytearray(short.read_bytes()), read_all(short, "tick")
    place = int(share * len(data))
    data[place] ^= flip
    damaged = short.with_name("damaged.mcap")
    damaged.write_bytes(data if flip % 2 else data[:place] + bytes(flip))
    try:
        recording = Recording(damaged)
    except InputError as error:
        lines = str(error).splitlines()
        assert (len(lines), lines[0].startswith(str(damaged))) == (1, True)
        return
    ticks = np.concatenate([batch.records["tick"] for batch in recording.batches("tick")])
    assert ticks.tobytes() == whole[np.isin(whole["tick"], ticks["tick"])].tobytes()
    assert len(ticks) == len(whole) or recording.notes


def test_what_is_no_recording_of_ours_gets_one_line(short, tmp_path):
    (tmp_path / "text").write_text("hello\n")
    (tmp_path / "empty").touch()
    foreign = Writer(str(tmp_path / "foreign"))
    foreign.start()
    foreign.add_message(foreign.register_channel("a", "json", 0), 0, b"{}", 0)
    foreign.finish()
    rewrite(short, tmp_path / "newer", format_version=3)
    reasons = {"text": "not a recording", "empty": "not a recording", "foreign": "not a visloco recording"}
    for name, reason in (
        reasons | {"newer": "newer format, version 3", "absent": "No such", "": "directory"}
    ).items():
        with pytest.raises(InputError, match=f"^{tmp_path / name}: .*{reason}.*$"):
            Recording(tmp_path / name)


def test_fields_are_read_by_name():
    old_part = [("b", np.float32), ("a", float, 2), ("c", int)]
    old = np.ones(2, from_description(describe(np.dtype([("gone", int), ("part", old_part)]))))
    old["part"]["b"] = 3, 4
    new = np.dtype([("part", [("a", float, 3), ("b", float), ("added", int), ("c", int)])])
    assert missing(old.dtype, new) == [("part", "a"), ("part", "added")]
    part = convert(old, new)["part"]
    assert (part["b"].tolist(), part["c"].tolist(), part["a"].any()) == ([3, 4], [1, 1], False)


@pytest.mark.parametrize("fields", [[["a", "object", []]], [["a", "float64", [1 << 22]]], []])
def test_a_layout_is_a_small_record_of_numbers(fields):
    with pytest.raises(ValueError, match=r"a (field|record) of"):
        from_description(fields)


def test_a_recording_of_format_1_opens():
    """The file stays as it is, whatever becomes of the layouts. Today's code need not agree with it."""
    path = Path(__file__).with_name("format-1.mcap")
    recording = Recording(path)
    state = next(recording.batches("tick")).records["tick"]["state"][0]
    assert state["torque_nm"][0].tolist() == [-0.1674581555546486, 1.2684844175480863, 20.79859050068999]
    assert recording.header.names.mode(state["mode"]) == "walking"
    assert recording.header.load_settings().camera.front.pitch_deg == 61
    assert RunSummary(recording).ticks == 75
    assert "control  75 steps" in visloco("replay", path).stdout
