"""The ledger's entries as Markdown. `cog -rU docs/ledger.md` brings that page up to date."""

import inspect
import textwrap

from . import ENTRIES, Entry


def render(kind: str) -> str:
    """Return a section for each quirk, or for each defect."""
    return "\n".join(_section(entry) for entry in ENTRIES.values() if entry.kind == kind)


def _section(entry: Entry) -> str:
    code = textwrap.dedent(inspect.getsource(entry.example).rpartition('"""\n')[2])
    limits = {"from": entry.since, "before": entry.fixed_in}
    releases = " and ".join(f"{word} {release}" for word, release in limits.items() if release)
    return (
        f"### `{entry.example.__name__}`\n\n{inspect.getdoc(entry.example)}\n\n"
        f"```python\n{code}```\n\n"
        f"xgboost gives **{entry.gives}** {releases or 'in every release'}. "
        f"The right result is **{entry.right}**.\n"
    )
