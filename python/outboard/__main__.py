"""Starts the `outboard` command, a program of its own that is installed inside the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these signals, and the new program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = Path(__file__).parent / "_native/bin/outboard"
    try:
        os.execv(program, ["outboard", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"outboard: cannot start {program}: {error.strerror}. Reinstall the package.")


if __name__ == "__main__":
    main()
