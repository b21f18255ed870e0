"""What a search changed, put into words: as a cause, and as the way to state it."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...models.model import listed
from ...report import Cause
from ..checks import CheckResults
from ..inputs import AuditInputs


@dataclass(frozen=True)
class Found:
    """The changes that a search made to the `given` inputs, and the `results` after them."""

    given: AuditInputs
    results: CheckResults
    slips: tuple[Cause, ...] = ()
    slips_are_unstated: bool = True

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that have changed."""
        now, release = self.results.inputs.params, self.results.inputs.dialect
        given = self.given.with_release(release).params
        own = {"base_score" for slip in self.slips if slip.name == "intercept"}
        return {n: now[n] for n in now.entries if now[n] != given[n] and n not in own}

    @property
    def is_empty(self) -> bool:
        return not self.slips and not self.params

    @property
    def is_unstated(self) -> bool:
        """Whether nobody had vouched for anything that has changed."""
        return self.slips_are_unstated and all(map(self.given.params.is_assumed, self.params))

    def cause(self, sentence: str) -> Cause:
        """Return the changes as a cause. In its `sentence`, {} stands for the list of them."""
        *others, last = [*(slip.message for slip in self.slips), *map(self._clause, self.params)]
        name = self.slips[0].name if self.slips else next(iter(self.params))
        clauses = f"{', '.join(others)}, and {last}" if others else last
        return Cause(name, sentence.replace("{}", clauses), self._next_step())

    def _clause(self, name: str) -> str:
        old, new = self.given.params[name], self.params[name]
        if name == "base_score":
            return f"base_score = {listed(new)}, which only its own file names"
        instead = "" if old in (None, ()) else f" instead of {_shown(old)}"
        return f"{name} = {_shown(new)}{instead}"

    def _next_step(self) -> str:
        code = "; ".join(slip.next_step for slip in self.slips if slip.next_step)
        steps = [f"prepare the data with `{code}`"] * bool(code)
        params = {name: _shown(value) for name, value in self.params.items()}
        if params:
            options = " ".join(_as_option(name, value) for name, value in params.items())
            steps.append(f"state {options} (in Python, add {params} to params)")
        return f"If that is how it was trained, {', '.join(steps)}, and audit again." * bool(steps)


def _shown(value: Any) -> Any:
    if isinstance(value, tuple):
        plain = [float(listed([each])) if isinstance(each, float) else each for each in value]
        return plain[0] if len(plain) == 1 else tuple(plain)
    return value


def _as_option(name: str, value: Any) -> str:
    if name == "resumed_at":
        return " ".join(f"--resumed-at {each}" for each in np.ravel(value)) or "no --resumed-at"
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return f"--param {shlex.quote(f'{name}={text}')}"
