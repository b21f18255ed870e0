"""A pytest plugin that makes mutmut call a mutant's tests directly: pytest is slow to start."""

import compileall
import importlib
import random
import re
import resource
import signal
import sys
import time
from itertools import accumulate

import pytest
from mutmut.runners.harness import PytestRunner

# A survivor meets every test that is chosen for it, and some functions are reached by all. So a
# mutant gets this many seconds of random problems, and as many of the rest. More could only kill
# more.
SECONDS_OF_TESTS = 1.5
MOST_MEMORY = 4 * 2**30
RANDOM_PROBLEM = re.compile(r"test_model\[.*problem \d+\]")
IMPORT = "tests/test_one_by_one.py::test_import"
OUR_MODULES = ("veriboost_reference", "test_", "further_problems")

collected = {}
seconds = {}  # of CPU time, that each test takes without a mutant
run_with_pytest = PytestRunner.run_tests


def pytest_collection_finish(session):
    collected.update({item.nodeid: item for item in session.items})


def call(item):
    function = getattr(importlib.import_module(item.module.__name__), item.originalname)
    function(**item.callspec.params if hasattr(item, "callspec") else {})


def run_clean(runner, *, tests):
    """Show that every test passes when it is called in this way, or it would kill any mutant."""
    compileall.compile_dir("mutants", quiet=1)  # for the mutants that import everything afresh
    for test, item in collected.items():
        start = time.process_time()
        call(item)
        seconds[test] = time.process_time() - start
    return 0


def affordable(tests):
    totals = accumulate(seconds[test] for test in tests)
    return [test for test, total in zip(tests, totals, strict=True) if total <= SECONDS_OF_TESTS]


def chosen(tests):
    """Put a few random problems first, as they kill most. Then go from quick tests to slow."""
    problems = sorted(test for test in tests if RANDOM_PROBLEM.search(test))
    random.Random(0).shuffle(problems)
    others = sorted(set(tests) - set(problems), key=seconds.get)
    return problems[:3] + affordable(others) + affordable(problems[3:])


def run_mutant(runner, *, mutant_name, tests):
    """Return 1 at the first failure. mutmut calls this in a process forked for the one mutant."""
    if mutant_name is None:
        return run_with_pytest(runner, mutant_name=None, tests=tests)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGPROF, lambda *_: pytest.fail("the mutant does not end"))
    if IMPORT in tests:  # the mutant may change a table, which any test may read
        tests = collected.keys() - {IMPORT}
        for name in [name for name in sys.modules if name.startswith(OUR_MODULES)]:
            del sys.modules[name]
    for test in chosen(tests):
        # CPU time, so that a busy machine cannot pass for a kill.
        signal.setitimer(signal.ITIMER_PROF, 2 + 5 * seconds[test])
        item = collected[test]
        try:
            call(item)
        except (Exception, pytest.fail.Exception):
            return 1
    return 0


PytestRunner.run_clean_tests = run_clean
PytestRunner.run_tests = run_mutant
