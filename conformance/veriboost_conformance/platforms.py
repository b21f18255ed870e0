"""The harness's list of platforms: what xgboost takes from the C and C++ libraries of each.

The rules have the same names as in the engine's `settings/platforms.py` and in docs/platforms.md.
"""

import platform
import sys
from dataclasses import dataclass

GNU, MICROSOFT, LLVM = range(3)


@dataclass(frozen=True)
class Platform:
    """The rules of xgboost's wheels for one operating system."""

    name: str  # the value of the parameter `platform`
    title: str
    cpp_library: int  # whose shuffle, random integers and sort
    c_library: int | None  # whose expf and logf, or None if they have not been measured
    samples_rows_by_thread: bool = False  # a discarded draw shifts the rest of a thread's rows


LINUX = Platform("linux", "Linux", GNU, GNU)
WINDOWS = Platform("windows", "Windows", MICROSOFT, MICROSOFT, samples_rows_by_thread=True)
MACOS = Platform("macos", "macOS", LLVM, None)
PLATFORMS = {each.name: each for each in (LINUX, WINDOWS, MACOS)}

HOST = {"win32": WINDOWS, "darwin": MACOS}.get(sys.platform, LINUX)
# On other processors a compiler fuses multiplications and additions, and so rounds otherwise.
HOST_IS_MEASURED = HOST is not MACOS and platform.machine().lower() in ("x86_64", "amd64")
