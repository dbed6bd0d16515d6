"""Starts the three programs that are compared, and finds the peers' best settings."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cases import Case, joined

BENCH = Path(__file__).resolve().parent
PROGRAMS = BENCH.parent / "build/release/bin"
PACKAGE = BENCH.parent / "build/release/python"
SCRIPT = [sys.executable, BENCH / "script.py"]
BINDING = {"OMP_PROC_BIND": "close", "OMP_PLACES": "cores"}
YARDSTICK_SCHEDULES = ["4,32", "6,32", "8,32", "6,16", "6,64"]

Result = dict[str, Any]


def output_of(command: list[str | Path], variables: dict[str, str]) -> str:
    """Runs a program free of the user's settings, except for the number of threads."""
    settings = ("DEVITO_", "GOMP_", "OMP_", "OPENBLAS_")
    environment = {
        name: value
        for name, value in os.environ.items()
        if name == "OMP_NUM_THREADS" or not name.startswith(settings)
    }
    environment["PYTHONPATH"] = str(PACKAGE)
    run = subprocess.run(command, env=environment | variables, stdout=subprocess.PIPE, text=True)
    if run.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} ended with status {run.returncode}")
    return run.stdout


def run_outboard(case: Case, cache: str, *arguments: str) -> Result:
    """Acoustic waves run from C++, and the coupled systems from the script that Devito runs."""
    program = [PROGRAMS / "bench_acoustic"]
    if case.physics != "acoustic":
        program = [*SCRIPT, f"physics={case.physics}"]
    command = [*program, *case.arguments(), *arguments]
    return json.loads(output_of(command, {"OUTBOARD_CACHE_DIR": cache}))


@dataclass(frozen=True)
class DevitoSettings:
    short_ring: bool = False
    bound: bool = False
    wide_vectors: bool = False
    block_innermost: bool = False
    blocks: str = ""

    def __str__(self) -> str:
        parts = {
            "OpenMP": True,
            "a `Buffer` of one level fewer": self.short_ring,
            "bound threads": self.bound,
            "512-bit vectors": self.wide_vectors,
            "`blockinner`": self.block_innermost,
            f"blocks of {self.blocks.replace(',', ' × ')}": bool(self.blocks),
        }
        return ", ".join(part for part, used in parts.items() if used)


def run_devito(case: Case, settings: DevitoSettings, *arguments: str) -> Result:
    """Every run starts with empty caches, which Devito keeps in the temporary folder."""
    command = [*SCRIPT, "package=devito", f"physics={case.physics}", *case.arguments(), *arguments]
    command += [f"short_ring={int(settings.short_ring)}", f"blocks={settings.blocks}"]
    command += [f"blockinner={int(settings.block_innermost)}"]
    variables = {"DEVITO_LANGUAGE": "openmp", "DEVITO_LOGGING": "WARNING"}
    variables["PYTHONWARNINGS"] = "ignore"  # SymPy warns of Devito's tensors.
    if settings.bound:
        variables |= BINDING
    if settings.wide_vectors:
        variables["DEVITO_PLATFORM"] = "skx"  # It then passes -mprefer-vector-width=512.
    with tempfile.TemporaryDirectory() as cache:
        variables |= {"TMPDIR": cache, "XDG_CACHE_HOME": cache}
        return json.loads(output_of(command, variables).splitlines()[-1])


def tune_devito(case: Case, autotuner: str) -> DevitoSettings:
    """Searches the block sizes, then changes one setting at a time and keeps what is faster."""
    points_per_trial = 7e8 if case.physics == "acoustic" else 2e8
    steps = max(5, round(points_per_trial / math.prod(case.shape)))
    short = replace(case, steps=min(case.steps, steps))

    def trial(settings: DevitoSettings, search: str) -> tuple[float, DevitoSettings]:
        result = run_devito(short, settings, f"search={search}")
        found = replace(settings, blocks=joined(result["blocks"]))
        print(f"  Devito with {found}: {result['gpoints_per_second']:.2f} GPts/s", file=sys.stderr)
        return result["gpoints_per_second"], found

    changes: list[dict[str, Any]] = [{"bound": False}, {"short_ring": False}]
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        changes.insert(0, {"wide_vectors": True})
    if len(case.shape) == 2:  # Devito blocks a 2-D loop nest only if asked.
        changes.append({"block_innermost": True})

    best_speed, best = trial(DevitoSettings(short_ring=True, bound=True), autotuner)
    for change in changes:
        search = autotuner if "block_innermost" in change else "given"
        speed, settings = trial(replace(best, **change), search)
        if speed > best_speed:
            best_speed, best = speed, settings
    return best


def run_overhead(measure: str, module: str) -> float:
    """Seconds to "import" a module, or to "apply" a tiny operator of it, in a new process."""
    command = [sys.executable, BENCH / "overheads.py", measure, module]
    with tempfile.TemporaryDirectory() as cache:
        variables = {"OUTBOARD_CACHE_DIR": cache, "TMPDIR": cache, "DEVITO_LOGGING": "WARNING"}
        return float(output_of(command, variables))


def run_yardstick(steps: int, *schedules: str) -> list[Result]:
    output = output_of([PROGRAMS / "bench_yardstick", str(steps), *schedules], BINDING)
    return [
        {"gpoints_per_second": float(speed), "checksum": float(checksum)}
        for speed, checksum in re.findall(r"(\S+) GPts/s, checksum (\S+)", output)
    ]


def tune_yardstick() -> str:
    speeds = [result["gpoints_per_second"] for result in run_yardstick(24, *YARDSTICK_SCHEDULES)]
    return YARDSTICK_SCHEDULES[speeds.index(max(speeds))]
