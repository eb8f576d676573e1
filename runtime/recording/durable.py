"""A new file that is a whole MCAP file after every commit, and so after a kill or a power cut."""

import os
from contextlib import suppress
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC

from visloco.runtime.errors import InputError


def _ending() -> bytes:
    """The last bytes of an MCAP file that has no index."""
    builder = RecordBuilder()
    DataEnd(data_section_crc=0).write(builder)
    Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(builder)
    return bytes(builder.end()) + MCAP0_MAGIC  # type: ignore[no-untyped-call]


ENDING = _ending()


def check_new_file(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path}: it exists, and a recording never overwrites; choose another name")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"{path}: cannot write a recording there")


class DurableFile:
    """Holds what MCAP's writer writes until `commit`, which puts it over the ending of the commit before."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self.pending = bytearray()
        self._committed = 0
        with suppress(OSError):  # The file's name must outlive a power cut too.
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def write(self, data: bytes) -> None:
        self.pending += data

    def tell(self) -> int:
        return self._committed + len(self.pending)

    def flush(self) -> None:
        """MCAP's writer calls this."""

    def commit(self, ending: bytes = ENDING) -> None:
        """Write what is pending. If the disk refuses, the file is put back as it was."""
        try:
            self._write_at_end(self.pending + ending)
        except OSError:
            with suppress(OSError):
                ending = ENDING if self._committed else b""
                os.ftruncate(self._descriptor, self._committed + len(ending))
                self._write_at_end(ending)
            raise
        self._committed = self.tell()
        self.pending.clear()

    def close(self) -> None:
        os.close(self._descriptor)

    def _write_at_end(self, data: bytes | bytearray) -> None:
        written = 0
        while written < len(data):
            written += os.pwrite(self._descriptor, data[written:], self._committed + written)
        os.fdatasync(self._descriptor)
