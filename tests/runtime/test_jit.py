"""The kernel cache, through fresh interpreters, and how a kernel gets a record."""

import os
import subprocess
import sys
import time

from visloco.runtime.bus.rings import Tick
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import blanks

KERNEL = """
from visloco.runtime.jit import kernel
from visloco_numbers import ANSWER

@kernel
def answer():
    return ANSWER

print(answer(), sum(answer.stats.cache_hits.values()))
"""


def run(folder, answer, cache):
    (folder / "visloco_numbers.py").write_text(f"ANSWER = {answer}")
    (folder / "program.py").write_text(KERNEL)
    environment = {**os.environ, "CACHE_DIRECTORY": str(cache)}
    command = [sys.executable, "-B", folder / "program.py"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.split()


def test_a_kernel_is_cached_until_a_file_that_it_imports_changes(tmp_path):
    runs = [run(tmp_path, answer, tmp_path / "cache") for answer in (1, 1, 2)]
    assert runs == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_kernels_compile_with_no_folder_to_write_to(tmp_path):
    assert run(tmp_path, 3, tmp_path / "program.py" / "cache") == ["3", "0"]


def test_a_damaged_cache_heals_itself(tmp_path):
    def flip_one_bit(data):
        middle = len(data) // 2
        return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]

    cache = tmp_path / "cache"
    run(tmp_path, 4, cache)
    (file,) = cache.glob("kernels/*/*")
    for damage in (lambda data: data[:-9], lambda data: b"", lambda data: bytes(len(data)), flip_one_bit):
        file.write_bytes(damage(file.read_bytes()))
        assert run(tmp_path, 4, cache) == ["4", "0"]
    assert run(tmp_path, 4, cache) == ["4", "1"]


def test_compiling_drops_the_folders_that_nothing_has_used_for_a_month(tmp_path):
    cache = tmp_path / "cache"
    for name, age_days in ("old", 32), ("recent", 28):
        (cache / "kernels" / name).mkdir(parents=True)
        os.utime(cache / "kernels" / name, (time.time() - age_days * 86_400,) * 2)
    run(tmp_path, 5, cache)
    (used,) = cache.glob("kernels/__main__*")
    assert set((cache / "kernels").iterdir()) == {used, cache / "kernels" / "recent"}
    os.utime(used, (0, 0))
    assert run(tmp_path, 5, cache) == ["5", "1"]
    assert used.stat().st_mtime > time.time() - 3600


@kernel
def copy_time(state, sensors):
    state.time_s = sensors.time_s


def test_a_kernel_reads_and_writes_a_nested_record_in_place_and_lets_go_of_it():
    ticks = blanks(Tick, 3)
    state, sensors = ticks[1].state, ticks[2].sensors
    sensors.time_s = 7.5
    copy_time(state, sensors)
    references = sys.getrefcount(state)
    copy_time(state, sensors)
    assert sys.getrefcount(state) == references
    assert ticks["state"]["time_s"].tolist() == [0, 7.5, 0]
