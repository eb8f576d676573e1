"""A short lockstep run, recorded once for all the tests that read one, and tools to make others from it."""

import functools
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from daemons import Daemon

from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_LEFT_M, Observation
from visloco.runtime.policy.metadata import KEY, describe
from visloco.runtime.recording.layouts import convert
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer import RecordingWriter

WALK_S = 13


def write_seeing_policy(path, ahead_m=0.0):
    """Prefers seen, level ground near the neutral point. Every remembered point can change its answer."""
    from onnx import TensorProto, helper, numpy_helper, save

    constants = {
        "pull": -500 * ((PATCH_AHEAD_M[:, None] - ahead_m) ** 2 + PATCH_LEFT_M**2),
        "weights": np.reshape([-20, 0.3, 0.1], (3, 1, 1)),
        "posture": np.array([[0.37, 0, 0, 0, 0, 0, 1, 1]]),
    }
    nodes = [
        helper.make_node("Abs", ["ground"], ["sizes"]),
        helper.make_node("Mul", ["sizes", "weights"], ["terms"]),
        helper.make_node("ReduceMean", ["terms"], ["liking"], axes=[2], keepdims=0),
        helper.make_node("Add", ["liking", "pull"], ["scores"]),
        helper.make_node("Identity", ["posture"], ["body"]),
    ]
    shapes = {
        "ground": Observation.layout["ground"].shape,
        "scores": (4, *constants["pull"].shape),
        "body": (8,),
    }
    ground, *outputs = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, (1, *s)) for n, s in shapes.items()
    )
    weights = [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "seeing", [ground], outputs, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {KEY: describe("a test").model_dump_json()})
    save(model, path)
    return path


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="visloco-")


@functools.cache
def seeing_policy():
    return write_seeing_policy(Path(_folder().name, "seeing.onnx"))


@functools.cache
def recorded_walk():
    """Its policy file is gone by the time that it is read, as on another computer."""
    path = Path(_folder().name, "walk.mcap")
    policy = write_seeing_policy(path.with_name("gone.onnx"))
    options = "--terrain", "flat", "--lockstep", "--speed", 0.3, "--duration", WALK_S
    with Daemon(*options, "--policy", policy, "--record", path) as daemon:
        assert daemon.finish() == 0
    policy.unlink()
    return path


def read_all(path, topic, **span):
    batches = Recording(path, **span).batches(topic, as_stored=True)
    return np.concatenate([batch.records[topic] for batch in batches if topic in batch.records])


def editing(**changes):
    """An edit for `rewrite`, by topic. Which topics a batch has depends on when the recorder woke."""

    def edit(batch):
        for topic in changes.keys() & batch.records.keys():
            changes[topic](batch.records[topic])

    return edit


def rewrite(source, target, edit=lambda batch: None, layouts=None, policy=True, **header):
    """A copy. `edit` changes each batch in place, and `layouts` replaces those of some topics."""
    recording = Recording(source)
    layouts = recording.layouts | (layouts or {})
    preamble = recording.header.model_copy(update=header), layouts, recording.policy if policy else None
    with closing(RecordingWriter(target, *preamble)) as writer:
        for batch in recording.batches(as_stored=True):
            batch.records = {
                topic: convert(records, layouts[topic]) for topic, records in batch.records.items()
            }
            edit(batch)
            writer.write(batch)
    return target


def entities(path):
    """What a Rerun file draws, by Rerun's own reader."""
    command = [sys.executable, "-m", "rerun", "rrd", "print", path]
    return set(
        re.findall(
            r" - (/[\w/]+) - ", subprocess.run(command, capture_output=True, text=True, check=True).stdout
        )
    )
