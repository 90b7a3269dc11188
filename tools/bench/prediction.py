"""What `spillway plan` predicts for a call, from a profile that is made once in each run."""

import functools
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .model import BUILD, BenchError, Figure, Measure, Trial


def spillway(*arguments: object) -> str:
    command = [str(word) for word in (BUILD / "spillway", *arguments)]
    done = subprocess.run(
        command, env={"OPENBLAS_NUM_THREADS": "2"}, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise BenchError(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


@functools.cache
def profile_for(folder: Path) -> Path:
    path = folder / "profile.json"
    spillway("calibrate", "--dirs", folder, "--output", path)
    return path


def predict_seconds(folder: Path, call: Sequence[object], limit_bytes: int) -> float:
    options = ["--profile", profile_for(folder), "--dirs", folder, "--limit", limit_bytes]
    plan = json.loads(spillway("plan", "--json", *options, "--page-cache", "drop", *call))
    if plan["predicted_seconds"] is None:
        raise BenchError(f"spillway plan gave no time for {call}")
    return float(plan["predicted_seconds"])


def prediction_error(*call: object) -> Measure:
    """`call` is in the words of `spillway plan`. The measured runs have no profile."""

    def measure(trial: Trial) -> list[Figure]:
        if not trial.predict:
            return []
        runs = [run for run, _ in trial.pairs()]
        seconds = trial.predict(call, runs[0].limit_bytes)
        errors = [100 * abs(seconds / run.call_seconds - 1) for run in runs]
        return [
            Figure("predicted call", "s", [seconds]),
            Figure("error of the prediction", "%", errors, at_most=25),
        ]

    return measure
