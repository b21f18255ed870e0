"""How many threads a call uses, and how many xgboost's row samples would depend on."""

from dataclasses import replace
from typing import Any

from veriboost.native.thread_pool import resolve_threads
from veriboost.settings.config import READERS, get_config
from veriboost.settings.platforms import HOST, LINUX, PLATFORMS, Platform


def thread_count(nthread: int | None) -> int:
    asked = None if nthread is None else READERS["nthread"]("nthread", nthread)
    return resolve_threads(asked or get_config()["nthread"])


def platform_of(params: dict[str, Any]) -> Platform:
    """The platform that parsed parameters ask for. Order-free models are the same on all."""
    stated = PLATFORMS.get(params.get("platform", ""))
    platform = LINUX if params.get("order_free") else stated or HOST
    if not (platform.samples_rows_by_thread or params.get("sampling_method") == "gradient_based"):
        return platform
    asked, available = params.get("nthread") or get_config()["nthread"], resolve_threads(None)
    # xgboost takes no more threads than its machine has, and a stated platform is another machine.
    threads = available if asked <= 0 else asked if stated else min(asked, available)
    return replace(platform, threads=threads)
