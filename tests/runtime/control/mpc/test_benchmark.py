import json
import subprocess
import sys

import numpy as np
from mpc_cases import ROOT, corpus_problems, exact_forces


def benchmark(path):
    command = [sys.executable, ROOT / "benchmarks/mpc.py", path, "--json", "--repeats", "1"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_report_measures_the_error_against_the_corpus(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "corpus.npz"
    corpus = {name: rng.normal(0, 0.1, (4, 3)) for name in ("rpy", "omega", "velocity")}
    corpus |= {name: np.zeros((4, 3)) for name in ("des_velocity", "des_rpy", "des_omega")}
    corpus |= {"des_position": [[0, 0, 0.4]] * 4, "contact": [[1, 0, 0, 1], [1, 1, 1, 1]] * 2}
    corpus["foot_pos_body"] = [[[x, y, -0.4] for x in (0.2, -0.2) for y in (-0.1, 0.1)]] * 4
    corpus |= {"mass": 22, "inertia": [0.1, 0.3, 0.3], "horizon": 10, "dt": 0.025, "gravity": 9.8}
    corpus |= {"mu": 0.45, "alpha": 1e-5, "weights": np.ones(13), "fz_min": 20, "fz_max": 2000}
    np.savez(path, **corpus)
    exact = np.array([exact_forces(problem)[0] for problem in corpus_problems(path)])
    exact[1, 2, 0] += 0.25
    np.savez(path, **corpus, exact_grf=exact)

    report = json.loads(benchmark(path).stdout)
    assert abs(report["max_force_error_n"] - 0.25) < 1e-6
    assert report["failures"] == 0
    assert all(report[name]["p50"] <= report[name]["p99"] for name in ("visloco", "daqp", "osqp"))


def test_a_file_that_is_no_corpus_gets_one_line(tmp_path):
    (path := tmp_path / "empty.npz").touch()
    result = benchmark(path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert str(path) in result.stderr
