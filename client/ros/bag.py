"""Writes a recording as a ROS 2 bag, a batch at a time."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from visloco.client.ros.body import BodyMessages, Motion
from visloco.client.ros.cdr import TYPES, full_name
from visloco.client.ros.diagnostics import diagnostics, odometry_report, robot_reports
from visloco.client.ros.maps import map_points, occupancy_grid
from visloco.client.ros.topics import PUBLISHED, Message, Topic
from visloco.runtime.recording.channels import GROUND_MAPS, STATUS, TICK_NS, TICKS, TRAVERSABILITY, Batch
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import State

_UNLIMITED = QosTime(0, 0)


def write_bag(recording: Recording, folder: Path, every_ticks: int) -> int:
    """Write a new folder, with the robot's motion on every so many ticks. Return how many were read."""
    body, ticks = BodyMessages(recording.load_robot()), 0
    bag = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)  # Humble reads no later version.
    bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with bag:
        connections = {
            topic: bag.add_connection(
                f"/{topic.name}", full_name(topic.kind), typestore=TYPES, offered_qos_profiles=[_qos(topic)]
            )
            for topic in PUBLISHED
        }
        for batch in recording.batches(TICKS, GROUND_MAPS, TRAVERSABILITY, STATUS):
            messages = list(_messages(recording, body, batch, every_ticks))
            if not ticks and len(batch.ticks):
                messages[:0] = body.fixed(_time_ns(recording, int(batch.ticks["tick"][0])))
            for time_ns, topic, cdr in sorted(messages, key=itemgetter(0)):
                bag.write(connections[topic], time_ns, cdr)
            ticks += len(batch.ticks)
    return ticks


def _messages(recording: Recording, body: BodyMessages, batch: Batch, every_ticks: int) -> Iterator[Message]:
    ticks = batch.ticks[batch.ticks["tick"] % every_ticks == 0]
    state, sensors = ticks["state"], ticks["sensors"]
    motion = Motion(*((state if hasattr(State, name) else sensors)[name] for name in Motion._fields))
    yield from body.moving(_time_ns(recording, ticks["tick"]), motion)
    for ground in batch.ground_maps:
        yield map_points(_time_ns(recording, int(ground.tick)), ground)
    for grid in batch.traversability:
        yield occupancy_grid(_time_ns(recording, int(grid.tick)), grid)
    for status in batch.statuses if len(batch.ticks) else ():
        tick = batch.ticks[np.abs(batch.ticks["tick"] - status["tick"]).argmin()]
        odometry = odometry_report(tick.state.odometry_lost, tick.odometry_resets)
        reports = *robot_reports(status, tick.sensors), odometry
        yield diagnostics(_time_ns(recording, status["tick"]), recording.header.robot, reports)


def _time_ns(recording: Recording, tick: Any) -> Any:
    """The Unix time of one tick, or of each in an array."""
    return recording.header.start_ns + tick * TICK_NS


def _qos(topic: Topic) -> Qos:
    """`ros2 bag play` offers the topic in this way."""
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=1 if topic.latched else 10,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE,
        deadline=_UNLIMITED,
        lifespan=_UNLIMITED,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=_UNLIMITED,
        avoid_ros_namespace_conventions=False,
    )
