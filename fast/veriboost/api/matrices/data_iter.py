"""DataIter: data that is handed over one batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable


class DataIter(ABC):
    """A source of batches. Define `next` and `reset`, and give it to a matrix as its data.

    It is read several times, and must give the same batches each time. A batch is always released
    before the next one. The arguments concern xgboost's cache, and nothing is cached here.
    """

    __module__ = "veriboost.core"

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix, self.on_host = cache_prefix, on_host
        self.min_cache_page_bytes = min_cache_page_bytes

    @abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Call `input_data(data=..., label=..., ...)` and return True, or return False at the end.

        It takes those arguments of `DMatrix` that describe rows or columns.
        """

    @abstractmethod
    def reset(self) -> None:
        """Go back to before the first batch."""
