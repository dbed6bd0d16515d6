"""Checks, or formats, the project's C++, Python and shell files.

clang-tidy spends seconds on the standard headers of each file, so it gets several files at once. A
clean result leaves a stamp in the user's cache, named by a hash of all that went into it, and is
not asked for again.
"""

import argparse
import hashlib
import json
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [".ci", "apps", "bench", "examples", "include", "python", "scripts", "src", "tests"]
RELEASE = (ROOT / "build/release").resolve()
WORK = ROOT / "build/lint"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "outboard-lint"
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
# Clang cannot read GCC's precompiled headers, and warnings are the business of the real compiler.
GCC_ONLY = re.compile(r" (-include \S+/cmake_pch\.hxx|-fpch-preprocess|-Werror)(?= )")
# Leaves the templates that a file never instantiates unparsed, which saves a quarter of the time.
CLANG_ONLY = " -fdelayed-template-parsing"
BATCH_SIZE = 40
UNNAMED = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
ALIAS = re.compile(r"^(?:using|namespace) .*", re.MULTILINE)
DECLARED = re.compile(
    r"^(?:(?:class|struct|enum) (?:class )?(\w+)|\w[^(=\n]*?(\w+)(?: =|[({]))", re.MULTILINE
)


def files_under(paths: list[Path]) -> list[Path]:
    return sorted(
        file.resolve()
        for path in paths
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.is_file()
    )


def passes(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT).returncode == 0


def sources_in(unit: Path) -> list[Path]:
    """The file itself, unless it is one of the batches that cmake/batches.cmake writes."""
    if unit.parent != RELEASE / "batches":
        return [unit]
    return [(unit.parent / name).resolve() for name in INCLUDE.findall(unit.read_text())]


def compile_commands() -> dict[Path, str]:
    """The release build's flags for each source, in a form that Clang accepts."""
    entries = json.loads((RELEASE / "compile_commands.json").read_text())
    flags = {
        source: entry["command"].partition(" -o ")[0] + " "
        for entry in entries
        for source in sources_in(Path(entry["file"]).resolve())
    }
    return {s: GCC_ONLY.sub("", f).partition(" ")[2] + CLANG_ONLY for s, f in flags.items()}


@cache
def project_headers() -> list[Path]:
    return [file for file in files_under([ROOT / f for f in FOLDERS]) if file.suffix == ".hpp"]


@cache
def included_by(file: Path) -> list[Path]:
    """Every header of the project that the file's includes could mean, whatever the search path."""
    endings = tuple("/" + name.split("../")[-1] for name in INCLUDE.findall(file.read_text()))
    return [header for header in project_headers() if str(header).endswith(endings)]


def inputs_of(source: Path) -> list[Path]:
    inputs = [source]
    for file in inputs:
        inputs.extend(header for header in included_by(file) if header not in inputs)
    return inputs


def stamp_of(source: Path, settings: str) -> Path:
    # Without the checkout's path, so that checkouts can share their stamps.
    digest = hashlib.sha256(settings.replace(str(ROOT), "").encode())
    for file in inputs_of(source):
        digest.update(file.read_bytes())
    return STAMPS / digest.hexdigest()


def sources_to_tidy(files: list[Path], sources: list[Path]) -> list[Path]:
    """The sources among the files, and for each header they leave out, one that includes it."""
    chosen = [source for source in sources if source in files]
    for header in files:
        if header.suffix == ".hpp" and not any(header in inputs_of(source) for source in chosen):
            chosen += [source for source in sources if header in inputs_of(source)][:1]
    return chosen


def has_main(source: Path) -> bool:
    return "int main(" in source.read_text()


def private_names(source: Path) -> set[str]:
    """Roughly, what a source declares in its unnamed namespaces."""
    return {
        name
        for block in UNNAMED.findall(source.read_text())
        for match in DECLARED.findall(ALIAS.sub("", block))
        for name in match
        if name and not name.isupper()
    }


def have_names_of_their_own(sources: list[Path]) -> bool:
    """A folder's sources are compiled together, where one's function would overload another's."""
    owners: dict[tuple[Path, str], Path] = {}
    clean = True
    for source in sources:
        for name in sorted(private_names(source)):
            owner = owners.setdefault((source.parent, name), source)
            if owner != source:
                print(f"{source}: the private name `{name}` is taken by {owner.name}")
                clean = False
    return clean


def batches(sources: list[Path], commands: dict[Path, str]) -> list[list[Path]]:
    """Sources of one folder, with the same flags. One that has a `main` stays alone."""
    groups: dict[tuple[Path, str], list[Path]] = {}
    for source in sources:
        place = source if has_main(source) else source.parent
        groups.setdefault((place, commands[source]), []).append(source)
    found = []
    for group in groups.values():
        count = math.ceil(len(group) / BATCH_SIZE)
        found += [group[first::count] for first in range(count)]
    return sorted(found, key=len, reverse=True)


def run_tidy(batch: list[Path], flags: str) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=WORK) as joined:
        joined.writelines(f'#include "{source}"  // NOLINT\n' for source in batch)
        joined.flush()
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", joined.name]
        command += ["--", *shlex.split(flags)]
        return subprocess.run(command, cwd=RELEASE, capture_output=True, text=True)


def tidy(files: list[Path], jobs: int) -> bool:
    commands = compile_commands()
    version = subprocess.check_output(["clang-tidy-19", "--version"], text=True)
    settings = version + (ROOT / ".clang-tidy").read_text()
    ours = [source for source in commands if not source.is_relative_to(RELEASE)]
    stamps = {s: stamp_of(s, settings + commands[s]) for s in sources_to_tidy(files, ours)}
    stale = [source for source, stamp in stamps.items() if not stamp.exists()]
    print(f"clang-tidy: {len(stale)} to check, {len(stamps) - len(stale)} unchanged", flush=True)
    for folder in (WORK, STAMPS):
        folder.mkdir(parents=True, exist_ok=True)

    def check(batch: list[Path]) -> str:
        """A batch that fails, for a finding or because its files clash, is checked in halves."""
        result = run_tidy(batch, commands[batch[0]])
        if result.returncode == 0:
            for source in batch:
                stamps[source].touch()
            return ""
        output = result.stdout + result.stderr
        if len(batch) > 1 and "[clang-diagnostic-error]" in output:
            return check(batch[: len(batch) // 2]) + check(batch[len(batch) // 2 :])
        return output

    clean = True
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for finished in as_completed([pool.submit(check, b) for b in batches(stale, commands)]):
                print(finished.result(), end="", flush=True)
                clean &= not finished.result()
        finally:
            pool.shutdown(cancel_futures=True)
    return clean


def check_types(files: list[Path], jobs: int) -> bool:
    """Runs mypy on the package in the build tree, where it has the stub of its compiled module."""
    if not any(file.is_relative_to(ROOT / "python/outboard") for file in files):
        return True
    build = ["cmake", "--build", "--preset", "release", "-j", str(jobs), "-t", "python_package"]
    subprocess.run(build, cwd=ROOT, check=True)
    return passes(["build/venv/bin/mypy"], [ROOT / "build/release/python/outboard"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; all by default")
    parser.add_argument("--format", action="store_true", help="rewrite the files instead")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    for path in options.paths:
        if not path.exists():
            parser.error(f"there is no file {path}")

    files = files_under(options.paths or [ROOT / folder for folder in FOLDERS])
    cpp = [file for file in files if file.suffix in (".cpp", ".hpp")]
    python = [file for file in files if file.suffix == ".py"]
    shell = [file for file in files if file.suffix == ".sh" or file.parent.name == ".ci"]

    ruff = "build/ruff/bin/ruff"
    if python and not passes(
        ["scripts/venv.sh", "build/ruff"], [ROOT / "scripts/requirements.txt"]
    ):
        sys.exit("Ruff could not be installed from PyPI.")
    if options.format:
        results = [passes(["clang-format-19", "-i"], cpp), passes([ruff, "format", "-q"], python)]
    else:
        results = [
            passes(["clang-format-19", "--dry-run", "--Werror"], cpp),
            passes([ruff, "format", "-q", "--diff"], python),
            passes([ruff, "check", "-q"], python),
            check_types(python, options.jobs),
            passes(["shellcheck"], shell),
            have_names_of_their_own([f for f in cpp if f.suffix == ".cpp" and not has_main(f)]),
            tidy(cpp, options.jobs),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
