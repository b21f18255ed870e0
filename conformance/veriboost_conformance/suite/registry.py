"""What a property is made of."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from hypothesis.strategies import SearchStrategy

from .implementations import Implementation

Check = Callable[[Implementation, Any], None]
Examples = Callable[[frozenset[str]], SearchStrategy[Any]]  # from what an implementation supports


@dataclass(frozen=True)
class Budget:
    """How many examples a property gets under each profile."""

    quick: int
    ci: int
    deep: int


MANY = Budget(100, 200, 2_500)
SOME = Budget(20, 30, 300)
FEW = Budget(6, 10, 30)
LAW = Budget(30, 35, 80)  # the default of a property that is asked of anyone

OURS = ("reference", "engine")


@dataclass(frozen=True)
class Property:
    """A property. `only` names the built-in implementations that it is for; empty means anyone."""

    name: str
    concept: str
    check: Check
    examples: Examples
    budget: Budget
    needs: frozenset[str]
    only: tuple[str, ...]

    def concerns(self, implementation: Implementation) -> bool:
        is_built_in = implementation.dialect is not None
        return not self.only or (is_built_in and implementation.name in self.only)


PROPERTIES: dict[str, Property] = {}


def register(
    concept: str,
    examples: Examples,
    *,
    budget: Budget | None = None,
    needs: Collection[str] = (),
    only: tuple[str, ...] = (),
    name: str | None = None,
) -> Callable[[Check], Check]:
    """Enter a function of an implementation and an example into the suite."""

    def enter(check: Check) -> Check:
        title = name or check.__name__
        assert title not in PROPERTIES, title
        allowed = budget or (SOME if only else LAW)
        PROPERTIES[title] = Property(
            title, concept, check, examples, allowed, frozenset(needs), only
        )
        return check

    return enter
