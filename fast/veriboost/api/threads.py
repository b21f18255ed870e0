"""How many threads a call uses."""

from veriboost.native.thread_pool import resolve_threads
from veriboost.settings.config import READERS, get_config


def thread_count(nthread: int | None) -> int:
    asked = None if nthread is None else READERS["nthread"]("nthread", nthread)
    return resolve_threads(asked or get_config()["nthread"])
