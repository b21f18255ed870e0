"""What xgboost takes from the C and C++ libraries, which differ from one system to the next.

    linux      the rules that the rest of the reference describes
    windows    how Windows differs from Linux
    macos      how macOS differs from Linux, as far as that is known

As with releases, no difference changes the method, but each changes bits.
"""

import sys

from .linux import Linux
from .macos import MacOS
from .windows import Windows

PLATFORMS = {platform.name: platform for platform in (Linux, Windows, MacOS)}
HOST = {"win32": Windows, "darwin": MacOS}.get(sys.platform, Linux)
