"""Plant each fault in a copy of the engine, and see whether the suite catches it.

    tox -e faults [-- FAULT_NAME...]

A fault is a table in one of the TOML files here: in `file`, the text `old` becomes `new`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LEAST_CAUGHT = {"quick": 0.80, "ci": 0.95}
HERE = Path(__file__).resolve().parent
ENGINE = HERE.parents[1] / "fast" / "veriboost"
SECONDS_TO_A_HANG = 1800


def read_faults() -> dict[str, dict[str, str]]:
    tables = [tomllib.loads(path.read_text("utf-8")) for path in sorted(HERE.glob("*.toml"))]
    return {name: fault for table in tables for name, fault in table.items()}


def planted(fault: dict[str, str]) -> str:
    """Return the text of the fault's file, with the fault in it."""
    text = (ENGINE / fault["file"]).read_text("utf-8")
    if text.count(fault["old"]) != 1:
        raise ValueError(f"{fault['file']} does not hold this exactly once: {fault['old']}")
    return text.replace(fault["old"], fault["new"])


def first_failure(fault: dict[str, str], profile: str) -> str | None:
    """Return the first property that fails on an engine with this fault, if one does."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(ENGINE, Path(folder, "veriboost"))
        (copy / fault["file"]).write_text(planted(fault), "utf-8")
        command = [sys.executable, str(HERE / "search.py"), profile, fault["file"]]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, *sys.path[1:]])}
        run = subprocess.run(
            command,
            env=environment,
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=SECONDS_TO_A_HANG,
        )
    if run.returncode > 0:
        raise RuntimeError(run.stderr)
    return "a crash of the process" if run.returncode else run.stdout.strip() or None


def least_profile(name: str, fault: dict[str, str]) -> str | None:
    """Return the smaller profile that catches a fault. `ci` starts with the examples of `quick`."""
    for profile in LEAST_CAUGHT:
        if prop := first_failure(fault, profile):
            print(f"{name}: caught by {profile}, in {prop}", flush=True)
            return profile
    print(f"{name}: SURVIVED", flush=True)
    return None


def main(names: list[str]) -> int:
    faults = {name: fault for name, fault in read_faults().items() if not names or name in names}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        profiles = list(pool.map(least_profile, faults, faults.values()))
    caught = {"quick": profiles.count("quick"), "ci": len(faults) - profiles.count(None)}
    for profile, count in caught.items():
        print(f"{profile} catches {count} of {len(faults)} faults.")
    return int(any(caught[name] < share * len(faults) for name, share in LEAST_CAUGHT.items()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
