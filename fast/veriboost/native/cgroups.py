"""The limit that Linux's control groups, and so containers, put on a process's CPU time.

joblib's `cpu_count` misses the limits of nested groups, and importing it outlasts a small fit.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Each version's name for its hierarchy, and the files that give a quota and its period.
_VERSIONS = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def cpu_limits(root: Path = Path("/")) -> Iterator[int]:
    """Yield each limit on this process's group or one above it, rounded up to whole cores."""
    groups = _own_groups(root)
    for hierarchy, files in _VERSIONS.items():
        for folder in _folders(root / "sys/fs/cgroup" / hierarchy, groups.get(hierarchy, "")):
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                text = " ".join((folder / name).read_text() for name in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield -(-quota // period)


def _own_groups(root: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        lines = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
        entries = [line.split(":", 2) for line in lines]
        return {name: group for _, names, group in entries for name in names.split(",")}
    return {}


def _folders(mount: Path, group: str) -> list[Path]:
    """Return the folders from the mount down to the group's. A container mounts only a subtree."""
    names = group.split("/")[1:]
    while names and not os.path.isdir(mount.joinpath(*names)):
        del names[0]
    return [mount.joinpath(*names[:depth]) for depth in range(len(names) + 1)]
