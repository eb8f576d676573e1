import os
from contextlib import closing
from mmap import mmap
from typing import Annotated

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.bus.ring import ByteRing
from visloco.runtime.bus.rings import pack_frame, unpack_frame
from visloco.runtime.bus.shared import Shared
from visloco.runtime.pinhole import DepthFrame, Intrinsics
from visloco.runtime.record_types import Integers, Record, blank


class Entry(Record):
    values: Annotated[Integers, 512]


def byte_ring(capacity=4):
    memory = mmap(-1, ByteRing.size_bytes(16, capacity))
    return ByteRing(memory, 16, capacity), memory


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.binary(min_size=1, max_size=16), max_size=12), st.integers(0, 12))
def test_it_behaves_as_a_list_that_forgets(entries, first):
    ring, _ = byte_ring()
    for entry in entries:
        ring.write(entry)
    oldest = max(len(entries) - 4, 0)
    assert ring.read_since(first) == (entries[max(first, oldest) :], len(entries))
    assert ring.read_newest() == (entries[-1] if entries else None)
    assert ring.read(first) == (entries[first] if oldest <= first < len(entries) else None)


@settings(max_examples=200, derandomize=True)
@given(st.data(), st.integers(0, 9))
def test_stores_seen_in_any_order_never_give_a_wrong_entry(data, written):
    """As on ARM: the reader sees any subset of the words that a write has stored."""
    ring, memory = byte_ring()
    entries = [bytes([index + 1]) * 16 for index in range(written + 1)]
    for entry in entries[:-1]:
        ring.write(entry)
    before = np.frombuffer(memory[:], np.uint32)
    ring.write(entries[-1])
    words = np.frombuffer(memory, np.uint32)
    for word in np.flatnonzero(words != before):
        if data.draw(st.booleans()):
            words[word] = before[word]
    for index, entry in enumerate(entries):
        assert ring.read(index) in (entry, None)
    got, following = ring.read_since(written)
    assert (got, following) in (([entries[-1]], written + 1), ([], written))


def test_an_oversized_entry_is_refused():
    with pytest.raises(ValueError, match="17 bytes"):
        byte_ring()[0].write(bytes(17))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_reader_racing_another_process_gets_only_whole_records():
    with closing(Shared()) as shared:
        ring = shared.ring("race", Entry, 2)
        if (writer := os.fork()) == 0:
            record = blank(Entry)
            for value in range(30_000):
                record["values"] = value
                ring.put(record)
            os._exit(0)
        seen = -1
        while seen < 29_999:
            if (record := ring.newest()) is not None:
                assert record["values"].min() == record["values"].max() >= seen
                seen = record["values"][0]
        os.waitpid(writer, 0)


def test_a_raw_frame_survives_packing():
    frame = DepthFrame(1.5, np.arange(6, dtype=np.uint16).reshape(2, 3), 1e-3, Intrinsics(3, 2, 4, 5, 1, 0.5))
    unpacked = unpack_frame(pack_frame(frame))
    assert unpacked._replace(depth=None) == frame._replace(depth=None)
    assert unpacked.depth.tolist() == frame.depth.tolist()
