"""Compiling and the disk cache, mostly in new processes that use one small kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
import veriboost
from veriboost.native import loader

PRELUDE = """
import os, signal, sys, threading, time, numpy as np
from veriboost.kernels.readers import count_infinite

def count():
    counts = np.zeros(1, np.int64)
    count_infinite(np.array([1, np.inf, -np.inf], np.float32), counts).run()
    assert counts[0] == 2

def wait_for(module):
    while module not in sys.modules:
        time.sleep(0.001)

def in_a_child(action):
    if os.fork() == 0:
        signal.alarm(120)
        action()
        os._exit(0)
    assert os.wait()[1] == 0
"""
REPORT = "\ncount(); print('compiled' if 'numba' in sys.modules else 'loaded')"
TERMINAL = "sys.stderr.isatty = lambda: True"
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture
def run(tmp_path):
    """Run the code and then the kernel. Packages that are copied to `tmp_path` come first."""

    def run(code="", **variables):
        variables = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        done = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", PRELUDE + code + REPORT],
            env={name: value for name, value in variables.items() if value is not None},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=180,
        )
        return (done.stderr + done.stdout).strip()

    return run


@pytest.fixture
def installed(tmp_path):
    return shutil.copytree(Path(veriboost.__file__).parent, tmp_path / "veriboost")


def upgrade(file):
    return f"with open('veriboost/{file}', 'a') as file: file.write('RELEASE = 2')"


def test_a_kernel_compiles_once_and_a_terminal_is_told_once(run):
    another_kernel = "; count_infinite(np.ones(1), np.zeros(1, np.int64))"
    notice, result = run(TERMINAL + another_kernel).splitlines()
    assert "compiling" in notice and result == "compiled"
    assert run(TERMINAL) == "loaded"


def test_a_damaged_or_misnamed_file_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for name in ("whole", "cut"):
        loader._write(name, b"code")
    folder = tmp_path / "veriboost"
    os.truncate(folder / "cut", (folder / "cut").stat().st_size - 1)
    shutil.copy(folder / "whole", folder / "renamed")
    assert [loader._read(name) for name in ("whole", "cut", "renamed")] == [b"code", None, None]


def test_a_cache_that_cannot_be_written_stays_empty(tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "a file"))
    loader._write("kernel", b"code")
    assert loader._read("kernel") is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs a password file")
def test_a_user_without_a_home_leaves_no_files(run, tmp_path):
    unset = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"])
    assert run("import pwd; pwd.getpwuid = {}.__getitem__", **unset) == "compiled"
    assert not list(tmp_path.iterdir())


def test_kernels_compile_while_the_users_jit_stays_off(run):
    code = "count(); import numba; assert numba.njit(count) is count"
    assert run(code, NUMBA_DISABLE_JIT="1") == "compiled"


def test_old_code_in_memory_is_not_stored_for_the_new_release(run, installed):
    assert run(upgrade("kernels/readers.py")) == "compiled"
    assert run() == "compiled"
    assert run(upgrade("native/compiler/emit.py")) == "loaded"


def test_old_kernels_are_not_given_to_a_new_compiler(run, installed, tmp_path):
    assert run(upgrade("native/compiler/arrays.py")).endswith("restart it.")
    assert not (tmp_path / "cache").exists()


def test_the_cache_follows_the_releases_of_numba_and_llvmlite(monkeypatch):
    assert loader._numba_version() == numba.__version__
    symbols = {loader._symbol(loader.load_kernel, ())}
    monkeypatch.setattr(loader, "_numba_version", lambda: "99")
    symbols.add(loader._symbol(loader.load_kernel, ()))
    monkeypatch.setattr("llvmlite.__version__", "99")
    symbols.add(loader._symbol(loader.load_kernel, ()))
    assert len(symbols) == 3


@pytest.mark.parametrize("module", ["numba.core.types", "numba.np.arraymath"])
def test_a_compile_survives_ctrl_c(module, run):
    """The first module is imported with numba, and the second when it starts to compile."""
    code = f"""
import _thread
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=lambda: (wait_for({module!r}), _thread.interrupt_main())).start()
try:
    count()
except KeyboardInterrupt:
    print("interrupted", end=" ")
"""
    assert run(code) == "interrupted compiled"


@needs_fork
@pytest.mark.parametrize("module", ["numba.core.types", "numba.np.arraymath"])
def test_a_child_forked_during_a_compile_can_compile(module, run):
    code = f"""
threading.Thread(target=count).start()
wait_for({module!r})
in_a_child(lambda: count_infinite(np.ones(1), np.zeros(1, np.int64)))
"""
    assert run(code) == "compiled"


@needs_fork
def test_a_child_forked_during_the_users_own_compile_can_compile(run):
    code = """
import numba
threading.Thread(target=numba.njit(lambda: np.ones(3).sum())).start()
wait_for("numba.np.arraymath")
in_a_child(count)
"""
    assert run(code) == "compiled"


@needs_fork
def test_a_child_forked_during_a_lazy_import_can_use_it(run):
    code = """
import veriboost
threading.Thread(target=lambda: veriboost.XGBRegressor).start()
wait_for("sklearn")
in_a_child(lambda: veriboost.XGBRegressor())
sys.exit("done")
"""
    assert run(code) == "done"
