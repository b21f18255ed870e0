"""A pytest plugin that makes mutmut call a mutant's tests directly: pytest is slow to start."""

import compileall
import importlib
import random
import re
import resource
import signal
import sys
import time
from collections import defaultdict
from functools import wraps
from itertools import accumulate
from unittest.mock import patch

import pytest
from mutmut.mutation import trampoline
from mutmut.runners.harness import PytestRunner
from mutmut.state import state
from mutmut.utils.format_utils import orig_function_and_class_names_from_key

# A survivor meets every test that is chosen for it, and some functions are reached by all. So a
# mutant gets this many seconds of random problems, and as many of the rest. More could only kill
# more.
SECONDS_OF_TESTS = 1.2
MOST_MEMORY = 4 * 2**30
RANDOM_PROBLEM = re.compile(r"test_model\[.*problem \d+\]")
IMPORT = "tests/test_one_by_one.py::test_import"
OUR_MODULES = ("veriboost_reference", "test_", "further_problems")

collected = {}
seconds = {}  # of CPU time, that each test takes without a mutant
pioneers = defaultdict(set)  # for each module, the quickest test to reach each of its lines
after_import = []  # the tests for a mutant that runs at import, and so may change any table
watched = None  # the name of the one function that may be mutated; None for all
run_with_pytest = PytestRunner.run_tests
wrap_in_trampoline = trampoline.wrap_in_trampoline


def wrap_lightly(*options, **keywords):
    """Go through mutmut's trampoline only where it is needed, since it is slow."""

    def wrap(function):
        bouncing, name = wrap_in_trampoline(*options, **keywords)(function), function.__name__

        @wraps(function)
        def either(*args, **kwargs):
            return (bouncing if watched in (None, name) else function)(*args, **kwargs)

        return either

    return wrap


def pytest_collection_finish(session):
    collected.update({item.nodeid: item for item in session.items})


def call(test):
    item = collected[test]
    function = getattr(importlib.import_module(item.module.__name__), item.originalname)
    function(**item.callspec.params if hasattr(item, "callspec") else {})


def passes(test):
    try:
        call(test)
    except (Exception, pytest.fail.Exception):
        return False
    return True


def forget_imports():
    for name in [name for name in sys.modules if name.startswith(OUR_MODULES)]:
        del sys.modules[name]


def survey(tests):
    """Time the tests and find the pioneers. All must pass, or they would kill any mutant."""

    def note_line(code, line):
        module = sys._getframe(1).f_globals.get("__name__", "")
        if module.startswith("veriboost_reference"):
            pioneers[module].add(test)
        return monitoring.DISABLE  # so each line is reported once

    monitoring = sys.monitoring
    monitoring.use_tool_id(monitoring.COVERAGE_ID, "pioneers")
    monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.LINE, note_line)
    monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.LINE)
    for test in sorted(tests, key=state().duration_by_test.get):
        start = time.process_time()
        call(test)
        seconds[test] = time.process_time() - start
    monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.NO_EVENTS)


def affordable(tests):
    totals = accumulate(seconds[test] for test in tests)
    return [test for test, total in zip(tests, totals, strict=True) if total <= SECONDS_OF_TESTS]


def chosen(tests, needed):
    """Put a few random problems first, as they kill most. Then go from quick tests to slow."""
    problems = sorted(test for test in tests if RANDOM_PROBLEM.search(test))
    random.Random(0).shuffle(problems)
    others = affordable(sorted(tests - set(problems), key=seconds.get))
    order = problems[:3] + sorted({*others, *(needed & tests)}, key=seconds.get)
    return list(dict.fromkeys(order + affordable(problems[3:])))


def run_clean(runner, *, tests):
    global watched
    compileall.compile_dir("mutants", quiet=1)  # for the mutants that import everything afresh
    watched, every = "", collected.keys() - {IMPORT}
    survey(every)
    with patch.dict(sys.modules):
        forget_imports()
        # A test whose parameters hold objects of the first import may fail without any mutant.
        after_import.extend(filter(passes, chosen(every, set().union(*pioneers.values()))))
    watched = None
    return 0


def run_mutant(runner, *, mutant_name, tests):
    """Return 1 at the first failure. mutmut calls this in a process forked for the one mutant."""
    global watched
    if mutant_name is None:
        return run_with_pytest(runner, mutant_name=None, tests=tests)
    watched, _ = orig_function_and_class_names_from_key(mutant_name)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGPROF, lambda *_: pytest.fail("the mutant does not end"))
    if at_import := IMPORT in tests:
        forget_imports()
    module = mutant_name.rpartition(".")[0]
    for test in after_import if at_import else chosen(set(tests), pioneers[module]):
        # CPU time, so that a busy machine cannot pass for a kill.
        signal.setitimer(signal.ITIMER_PROF, 2 + 5 * seconds[test])
        if not passes(test):
            return 1
    return 0


trampoline.wrap_in_trampoline = wrap_lightly
PytestRunner.run_clean_tests = run_clean
PytestRunner.run_tests = run_mutant
