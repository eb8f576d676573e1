"""The kernel cache, through fresh interpreters."""

import os
import subprocess
import sys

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
