"""Holds one kernel under one tool, and answers each line of its input with a line of JSON.

worker.py TOOL SETTING KERNEL SIZE CACHE_FOLDER
"""

import ctypes
import json
import os
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from problems import PROBLEMS, copies, disagreement, outputs
from tools import LOADERS

SECONDS_IN_A_TURN = 0.1


def status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


class Worker:
    def __init__(self, tool: str, setting: str, name: str, size: str, folder: str) -> None:
        self.kernel = LOADERS[tool](name, setting, Path(folder))
        self.problem = PROBLEMS[name]
        self.arguments = self.problem.arguments(int(size))
        #: The first values of the arguments that the kernel changes, by position.
        self.originals: dict[int, np.ndarray] = {}

    def first_call(self) -> tuple[float, list[np.ndarray]]:
        before = copies(self.arguments)
        start = time.perf_counter()
        result = self.kernel(*self.arguments)
        seconds = time.perf_counter() - start
        for position, (old, new) in enumerate(zip(before, self.arguments, strict=True)):
            if not np.array_equal(old, new):
                self.originals[position] = old
        return seconds, outputs(self.arguments, result)

    def define(self, path: str) -> dict[str, object]:
        """Writes the outputs that the other tools must give."""
        seconds, found = self.first_call()
        np.savez(path, *found)
        return {"first": seconds}

    def check(self, path: str) -> dict[str, object]:
        seconds, found = self.first_call()
        with np.load(path) as expected:
            wrong = disagreement(found, list(expected.values()))
        return {"failure": f"wrong: {wrong}"} if wrong else {"first": seconds}

    def turn(self) -> dict[str, object]:
        times: list[float] = []
        end = time.perf_counter() + SECONDS_IN_A_TURN
        while not times or time.perf_counter() < end:
            for position, original in self.originals.items():
                self.arguments[position][...] = original
            start = time.perf_counter()
            self.kernel(*self.arguments)
            times.append(time.perf_counter() - start)
        return {"seconds": statistics.median(times)}

    def memory(self) -> dict[str, object]:
        """What a process's first large call adds to it at the peak. A tiny one loads the code."""
        self.kernel(*self.problem.arguments(self.problem.tiny))
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = status_bytes("VmRSS")
        self.kernel(*self.arguments)
        return {"bytes": max(0, status_bytes("VmHWM") - before)}


def main() -> None:
    # What the tools print must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    worker = Worker(*sys.argv[1:])
    for line in sys.stdin:
        request, *details = json.loads(line)
        try:
            answer = getattr(worker, request)(*details)
        except Exception as error:
            reason = " ".join(str(error).split())[:300]
            answer = {"failure": f"failed: {type(error).__name__}: {reason}"}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
