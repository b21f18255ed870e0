"""Prose, formulas and tables, to be laid out for a terminal or a browser. None of it is markup."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass

LINE_WIDTH = 100


@dataclass(frozen=True)
class Table:
    """Rows of text under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()  # the columns to align on the right

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = []
        for row in (self.header, ["-" * width for width in widths], *self.rows):
            cells = (
                cell.rjust(width) if index in self.numeric else cell.ljust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            lines.append("  ".join(cells).rstrip())
        return "\n".join(lines)


@dataclass(frozen=True)
class Equation:
    """A name, and ever more concrete ways to write its value."""

    name: str
    steps: Sequence[str]

    def __str__(self) -> str:
        return f"{self.name} = " + f"\n{' ' * len(self.name)} = ".join(self.steps)


Block = str | Table | Equation


@dataclass(frozen=True)
class Section:
    """A title and the blocks under it."""

    title: str
    blocks: Sequence[Block]

    def __str__(self) -> str:
        body = "\n\n".join(wrapped(b) if isinstance(b, str) else str(b) for b in self.blocks)
        return f"{self.title}\n{textwrap.indent(body, '  ')}"


def wrapped(text: str, hanging: str = "") -> str:
    """Break prose at its spaces, leaving room to indent it."""
    return textwrap.fill(
        text,
        LINE_WIDTH - 2,
        subsequent_indent=hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
