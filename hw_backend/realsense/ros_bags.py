"""Tells a bag that ROS recorded from a RealSense recording, which is a bag too but has other topics."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from visloco.runtime.errors import InputError

_SDK_TOPIC = "/file_version"  # The SDK writes it into every recording.
_INDEX_BYTES = 1 << 20  # The index of a ROS 1 bag begins with its topics.


def refuse_ros_bag(path: Path) -> None:
    """Do nothing about a file that cannot be read, since whoever opens it next says why."""
    try:
        is_ros = (path / "metadata.yaml").exists() if path.is_dir() else _is_ros_file(path)
    except (OSError, ValueError, sqlite3.Error):
        return
    if is_ros:
        raise InputError(
            f"{path}: ROS recorded this bag, and only the RealSense SDK's own recordings can be played; "
            "record with the RealSense Viewer, or save one depth image as a .npy file or a 16-bit PNG"
        )


def _is_ros_file(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(256)
        if head.startswith(b"#ROSBAG V2") and (index := re.search(rb"index_pos=(.{8})", head, re.DOTALL)):
            # An unfinished bag has no index. Its first chunk then tells, unless that is compressed.
            file.seek(int.from_bytes(index[1], "little"))
            topics = file.read(_INDEX_BYTES).lower()
            return b"topic=" in topics and _SDK_TOPIC.encode() not in topics
    if head.startswith(b"SQLite format 3"):
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            names = [name for (name,) in database.execute("SELECT name FROM topics")]
        return bool(names) and _SDK_TOPIC not in names
    return head.startswith(b"\x89MCAP") and b"\x04\0\0\0ros2" in head[:32]
