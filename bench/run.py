"""Runs Outboard, Devito and the yardstick in turn, and prints Markdown tables of the medians.

Progress goes to standard error. Outputs that disagree end the run; a missed bar does not.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version

import numpy as np
from cases import (
    APPLY_BAR,
    CACHED_START_BAR,
    COLD_START_BAR,
    IMPORT_BAR,
    MEMORY_BAR,
    SELECTIONS,
    Case,
)
from programs import (
    BENCH,
    DevitoSettings,
    Result,
    run_devito,
    run_outboard,
    run_overhead,
    run_yardstick,
    tune_devito,
    tune_yardstick,
)

SAVED_SETTINGS = BENCH.parent / "build/bench-settings.json"
SPEED = "gpoints_per_second"
START = "start_seconds"
# Rounding shifts a field's mean by the square of the steps: in float32, by 3% after 3,000. Only a
# short run can be compared closely.
CHECKED_STEPS = 32
# Of the largest value. Devito rounds its weights to nine digits, which limits float64.
TOLERANCE = {"float32": 1e-3, "float64": 1e-5}
# The yardstick has no source, but the source's wave does not reach the plane that it sums.
CHECKSUM_TOLERANCE = 1e-4


@dataclass
class Measurement:
    case: Case
    settings: DevitoSettings
    schedule: str
    difference: float = 0
    outboard: list[Result] = field(default_factory=list)
    cached: list[Result] = field(default_factory=list)
    devito: list[Result] = field(default_factory=list)
    yardstick: list[Result] = field(default_factory=list)


def best_settings(case: Case, autotuner: str, reuse: bool) -> tuple[DevitoSettings, str]:
    saved = json.loads(SAVED_SETTINGS.read_text()) if SAVED_SETTINGS.exists() else {}
    if not reuse or str(case) not in saved:
        schedule = tune_yardstick() if case.has_yardstick else ""
        saved[str(case)] = [asdict(tune_devito(case, autotuner)), schedule]
        SAVED_SETTINGS.write_text(json.dumps(saved, indent=2))
    settings, schedule = saved[str(case)]
    return DevitoSettings(**settings), schedule


def check_agreement(m: Measurement) -> None:
    """Runs each program briefly, at the settings that will be timed, and compares the outputs."""
    case = replace(m.case, steps=min(m.case.steps, CHECKED_STEPS))
    with tempfile.TemporaryDirectory() as folder:
        checksum = run_outboard(case, folder, f"samples={folder}/outboard").get("checksum")
        run_devito(case, m.settings, f"samples={folder}/devito")
        ours, theirs = np.fromfile(f"{folder}/outboard"), np.fromfile(f"{folder}/devito")
    if ours.shape != theirs.shape:
        sys.exit(f"{case}: Outboard wrote {ours.size} samples, and Devito {theirs.size}")
    m.difference = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
    if not m.difference < TOLERANCE[case.dtype]:
        sys.exit(f"{case}: Outboard and Devito differ by {m.difference:.1e} of the largest value")
    if m.schedule:
        expected = run_yardstick(case.steps, m.schedule)[0]["checksum"]
        if not math.isclose(checksum, expected, rel_tol=CHECKSUM_TOLERANCE):
            sys.exit(f"{case}: Outboard's checksum is {checksum}, and the yardstick's {expected}")


def run_in_turn(m: Measurement) -> None:
    """Adds one run of each program with empty caches, and a start of Outboard from its cache."""
    with tempfile.TemporaryDirectory() as cache:
        m.outboard.append(run_outboard(m.case, cache))
        m.cached.append(run_outboard(replace(m.case, steps=8), cache))
    if m.cached[-1]["compilations"] != 0:
        sys.exit(f"{m.case}: the second process did not find its kernel in the cache")
    m.devito.append(run_devito(m.case, m.settings))
    if m.schedule:
        m.yardstick += run_yardstick(m.case.steps, m.schedule)
    latest = {"Outboard": m.outboard, "Devito": m.devito, "yardstick": m.yardstick}
    speeds = ", ".join(f"{name} {runs[-1][SPEED]:.2f}" for name, runs in latest.items() if runs)
    print(f"  {speeds} GPts/s", file=sys.stderr)


def median(runs: list[Result], key: str) -> float:
    return statistics.median(run[key] for run in runs)


def median_ratio(runs: list[Result], peers: list[Result], key: str) -> float:
    """Neighbouring runs share the machine's mood, so ratios are taken turn by turn."""
    return statistics.median(a[key] / b[key] for a, b in zip(runs, peers, strict=True))


def verdict(bar: str, met: bool) -> str:
    return f"{bar}, {'met' if met else '**missed**'}"


def speed_row(m: Measurement) -> dict[str, str]:
    ratio, bar = median_ratio(m.outboard, m.devito, SPEED), m.case.bar
    yardstick = ""
    if m.yardstick:
        its_ratio = median_ratio(m.yardstick, m.devito, SPEED)
        yardstick = f"{median(m.yardstick, SPEED):.2f} ({its_ratio:.2f} ×)"
    return {
        "Outboard, GPts/s": f"{median(m.outboard, SPEED):.2f}",
        "Devito": f"{median(m.devito, SPEED):.2f}",
        "ratio": f"{ratio:.2f} ×",
        "bar": verdict(f"{bar} ×", ratio >= bar) if bar else "",
        "yardstick": yardstick,
    }


def start_row(m: Measurement) -> dict[str, str]:
    ratio, cached = median_ratio(m.outboard, m.devito, START), median(m.cached, START)
    return {
        "cold start": f"{median(m.outboard, START):.2f} s",
        "Devito's": f"{median(m.devito, START):.2f} s",
        "ratio": f"{ratio:.2f}",
        "bar": verdict(f"{COLD_START_BAR}", ratio <= COLD_START_BAR),
        "cached start": f"{cached * 1e3:.1f} ms",
        "its bar": verdict(f"{CACHED_START_BAR * 1e3:.0f} ms", cached < CACHED_START_BAR),
    }


def memory_row(m: Measurement) -> dict[str, str]:
    peak, padded = median(m.outboard, "peak_bytes"), median(m.outboard, "padded_bytes")
    bar = verdict(f"{MEMORY_BAR}", peak / padded <= MEMORY_BAR)
    return {
        "peak resident": f"{peak / 1e6:.0f} MB",
        "over the padded fields": f"{peak / padded:.3f}",
        "bar": bar if m.case.physics == "acoustic" else "",
        "over the unpadded fields": f"{peak / median(m.outboard, 'unpadded_bytes'):.3f}",
    }


def settings_row(m: Measurement) -> dict[str, str]:
    return {
        "Devito's best settings": str(m.settings),
        "yardstick's depth, width": m.schedule.replace(",", ", "),
        "largest difference from Devito": f"{m.difference:.0e}",
    }


def overhead_rows(runs: int) -> list[dict[str, str]]:
    imports = [("import", module) for module in ("numpy", "outboard", "outboard.pde", "devito")]
    measures = [*imports, ("apply", "outboard.pde"), ("apply", "devito")]
    turns = [[run_overhead(*measure) for measure in measures] for _ in range(runs)]
    numpy, package, pde, devito, apply, its_apply = map(statistics.median, zip(*turns, strict=True))

    def row(what: str, ours: str, theirs: str, bar: str, met: bool) -> dict[str, str]:
        return {"from Python": what, "Outboard": ours, "Devito": theirs, "bar": verdict(bar, met)}

    def import_row(module: str, seconds: float) -> dict[str, str]:
        bar, met = f"NumPy's {numpy:.3f} s + {IMPORT_BAR} s", seconds <= numpy + IMPORT_BAR
        return row(f"`import {module}`", f"{seconds:.3f} s", f"{devito:.3f} s", bar, met)

    microseconds = (f"{seconds * 1e6:.0f} µs" for seconds in (apply, its_apply, APPLY_BAR))
    return [
        import_row("outboard", package),
        import_row("outboard.pde", pde),
        row("a cached `apply` on 8 × 8", *microseconds, apply < APPLY_BAR),
    ]


def print_table(rows: list[dict[str, str]]) -> None:
    print()
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print(f"| {' | '.join(cells)} |")


def print_tables(measurements: list[Measurement]) -> None:
    runs = measurements[0].outboard
    print(f"{runs[0]['device']}. Devito {version('devito')}. Medians of {len(runs)} runs.")
    for row_of in (speed_row, start_row, memory_row, settings_row):
        print_table([{"case": str(m.case)} | row_of(m) for m in measurements])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default="main", choices=SELECTIONS, help="groups or single cases"
    )
    parser.add_argument("--runs", type=int, default=3, help="turns for each case (default: 3)")
    parser.add_argument("--autotuner", default="basic", choices=["basic", "aggressive"])
    parser.add_argument(
        "--reuse-settings",
        action="store_true",
        help="keep the peers' settings from the last search",
    )
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs is at least 1")
    names = [options.cases] if isinstance(options.cases, str) else options.cases

    measurements = []
    for case in dict.fromkeys(case for name in names for case in SELECTIONS[name]):
        print(case, file=sys.stderr)
        m = Measurement(case, *best_settings(case, options.autotuner, options.reuse_settings))
        check_agreement(m)
        for _ in range(options.runs):
            run_in_turn(m)
        measurements.append(m)
    if measurements:
        print_tables(measurements)
    print_table(overhead_rows(options.runs))


if __name__ == "__main__":
    main()
