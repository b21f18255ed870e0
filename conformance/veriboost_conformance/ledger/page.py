"""The ledger as Markdown: `python -m veriboost_conformance.ledger.page > docs/ledger.md`."""

import inspect
import textwrap

from . import ENTRIES
from .entry import ALL, PLAIN, Entry

_INTRODUCTION = f"""\
# Where xgboost is wrong

<!-- Generated: python -m veriboost_conformance.ledger.page > docs/ledger.md -->

A **quirk** shapes a model trained from valid input, so veriboost follows it in the dialects that
have it. A **defect** lies in input handling, caching or validation, and veriboost gives the right
result instead. A test runs every example on xgboost and on the engine, so a stale entry fails.
Releases checked: {", ".join(ALL)}.

An entry may excuse some examples in [the suite](suite.md), and a run prints how many. None
excuses a difference between the reference and the engine.

In the examples, `fit(xgb, x, y, weight=None, rounds=1, **params)` trains with
`{PLAIN}`, where `None` restores a default.
`matrix` makes a `DMatrix`, `first_tree` and `intercept` read the saved JSON, and `score` gives the
metric after one round. They are in `veriboost_conformance.ledger.entry`.
"""


def render() -> str:
    parts = [_INTRODUCTION]
    for kind in ("quirk", "defect"):
        parts += [f"## {kind.capitalize()}s\n", *(_section(e) for e in ENTRIES if e.kind == kind)]
    return "\n".join(parts)


def _section(entry: Entry) -> str:
    code = textwrap.dedent(inspect.getsource(entry.example).rpartition('"""\n')[2])
    laws = ", ".join(f"`{name}`" for name in entry.excuses)
    return (
        f"### `{entry.name}`\n\n{inspect.getdoc(entry.example)}\n\n```python\n{code}```\n\n"
        f"xgboost {', '.join(entry.dialects)}: **{entry.gives}**. Right: **{entry.right}**."
        f"{f' Excuses examples of {laws}.' if laws else ''}\n"
    )


if __name__ == "__main__":
    print(render(), end="")
