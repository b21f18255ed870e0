"""Mutation testing of the reference with mutmut: `tox -e mutation [-- MUTANT_PATTERN...]`.

mutmut wants the package at the top of the folder that it runs in, so this lays out such a folder
in the current directory. There, `mutmut results` lists the survivors and `mutmut show NAME` one.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

LEAST_KILLED = 0.95
HERE = Path(__file__).resolve().parent
REFERENCE = HERE.parents[1] / "reference"


def lay_out() -> None:
    copies = {
        "veriboost_reference": REFERENCE / "veriboost_reference",
        "unmutated": REFERENCE / "veriboost_reference",
        "tests": REFERENCE / "tests",
    }
    for name, source in copies.items():
        shutil.rmtree(name, ignore_errors=True)
        shutil.copytree(source, name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(HERE / "test_one_by_one.py", "tests")
    shutil.copy(HERE / "direct_calls.py", ".")
    shutil.copy(HERE / "setup.cfg", ".")


def main() -> int:
    lay_out()
    subprocess.run(["mutmut", "run", *sys.argv[1:]], check=True)
    subprocess.run(["mutmut", "export-cicd-stats"], check=True)
    counts = json.loads(Path("mutants", "mutmut-cicd-stats.json").read_text())
    caught = counts["killed"] + counts["timeout"] + counts["segfault"]
    tried = caught + counts["survived"] + counts["no_tests"] + counts["suspicious"]
    print(f"Killed {caught} of the {tried} mutants tried, out of {counts['total']}.")
    return 0 if tried and caught >= LEAST_KILLED * tried else 1


if __name__ == "__main__":
    sys.exit(main())
