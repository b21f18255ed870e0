"""What xgboost takes from the C and C++ libraries of each platform. See docs/platforms.md."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    """The rules of xgboost's wheels for one operating system."""

    name: str
    cpp_library: str  # whose shuffle, random integers and sort
    c_library: str | None  # whose expf and logf, or None if they have not been measured
    samples_rows_by_thread: bool = False  # a discarded draw shifts the rest of a thread's rows
    float32_upper_edge: bool = True  # above the last cut, even under `cuts_by_pruning`
    threads: int = 1  # of one training, if its samples of rows can depend on them


LINUX = Platform("linux", "gnu", "gnu", float32_upper_edge=False)
WINDOWS = Platform("windows", "microsoft", "microsoft", samples_rows_by_thread=True)
MACOS = Platform("macos", "llvm", None)
PLATFORMS = {platform.name: platform for platform in (LINUX, WINDOWS, MACOS)}

HOST = {"win32": WINDOWS, "darwin": MACOS}.get(sys.platform, LINUX)
