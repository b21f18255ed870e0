"""What a property is, and the list of all of them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

from hypothesis.strategies import SearchStrategy

from .implementations import PORTS, Implementation

Check = Callable[[Implementation, Any], object]  # raises a Violation if the example fails
# A strategy, or a function that builds one from what an implementation supports.
Examples = SearchStrategy[Any] | Callable[[frozenset[str]], SearchStrategy[Any]]
CheckT = TypeVar("CheckT", bound=Check)


@dataclass(frozen=True)
class Budget:
    """How many examples a property gets under each profile."""

    quick: int
    ci: int
    deep: int


SOME = Budget(20, 30, 300)  # the default of a property for built-in implementations
FEW = Budget(6, 10, 30)
PORTABLE = Budget(30, 35, 80)  # the default of a property for any implementation


@dataclass(frozen=True)
class Property:
    """A statement that must hold of an implementation on every example.

    `concept` is its row in a run's table. `needs` lists what the implementation must support.
    `only` names the built-in implementations that it is for, and is empty if it is for anyone who
    trains. It is `PORTS` for the properties of a port.
    """

    name: str
    concept: str
    examples: Examples
    check: Check
    budget: Budget
    only: Collection[str]
    needs: frozenset[str]

    def concerns(self, implementation: Implementation) -> bool:
        """Say whether the property is asked of this implementation."""
        if implementation.port:
            return self.only == PORTS
        return not self.only or (implementation.is_built_in and implementation.name in self.only)


PROPERTIES: dict[str, Property] = {}


def add(
    name: str,
    concept: str,
    examples: Examples,
    check: Check,
    budget: Budget | None = None,
    only: Collection[str] = (),
    needs: Collection[str] = (),
) -> None:
    """Add a property to the suite. One check can serve several, each with its own examples."""
    assert name not in PROPERTIES, name
    budget = budget or (SOME if only else PORTABLE)
    PROPERTIES[name] = Property(name, concept, examples, check, budget, only, frozenset(needs))


def register(concept: str, examples: Examples, **options: Any) -> Callable[[CheckT], CheckT]:
    """Add the decorated check as a property of the same name. The options are those of `add`."""

    def decorate(check: CheckT) -> CheckT:
        add(check.__name__, concept, examples, check, **options)
        return check

    return decorate
