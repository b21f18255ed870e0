"""The frame of every page, and the parts that any report has."""

import hashlib
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from ..document import Table, counted
from ..report import Finding, Parameter, Report, Verdict
from .elements import block, part, tag

FINDINGS_IN_VIEW = 10
_NOTHING_BUT_STYLE = "default-src 'none'; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Source:
    """Something that a report was made from."""

    role: str
    name: str
    sha256: str

    @classmethod
    def of_file(cls, role: str, path: Path) -> "Source":
        if not path.is_file():  # a pipe has given its bytes already
            return cls(role, str(path), "unknown: not a file")
        with path.open("rb") as file:
            return cls(role, str(path), hashlib.file_digest(file, "sha256").hexdigest())


@dataclass(frozen=True)
class Origin:
    """How a report came about: the command, and what it read."""

    command_line: str
    sources: Sequence[Source]


def report_page(title: str, report: Report, parts: Iterable[Element], *remarks: str) -> str:
    """Return the page of one report, which opens with the same three lines as its text."""
    lines = [*report.summary[1:], title, report.extent, *remarks]
    return page(title, report.verdict, report.meaning, lines, parts)


def page(
    title: str, verdict: Verdict, meaning: str, lines: Iterable[str], parts: Iterable[Element]
) -> str:
    """Return a whole HTML document. It opens with the verdict and its meaning, then `lines`."""
    style = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_NOTHING_BUT_STYLE),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{verdict}: {title}"),
        tag("style", style),
    ]
    heading = tag("h1", verdict.capitalize())
    heading.append(tag("span", f" - {meaning}"))
    opening = [heading, *(tag("p", line) for line in lines)]
    header = tag("header", opening, kind="passed" if Report(verdict).ok else verdict)
    root = tag("html", [tag("head", head), tag("body", [header, *parts])], lang="en")
    return f"<!doctype html>\n{tostring(root, method='html').decode()}\n"


def findings(report: Report) -> list[Element]:
    first, rest = report.findings[:FINDINGS_IN_VIEW], report.findings[FINDINGS_IN_VIEW:]
    content = [_findings_table(first)]
    if rest:
        label = tag("summary", f"{counted(len(rest), 'more finding')}")
        content.append(tag("details", [label, _findings_table(rest)]))
    return [part(f"Findings ({len(report.findings):,})", content)] if first else []


def _findings_table(listed: Sequence[Finding]) -> Element:
    rows = [
        [*("" if i is None else str(i) for i in (f.tree, f.node)), f.check, f.message]
        for f in listed
    ]
    return block(Table(["tree", "node", "check", "finding"], rows, numeric={0, 1}))


def bullets(title: str, lines: Sequence[str]) -> list[Element]:
    return [part(title, [tag("ul", [tag("li", line) for line in lines])])] if lines else []


def limits(report: Report) -> list[Element]:
    return [*bullets("Not checked", report.not_checked), *bullets("Notes", report.notes)]


def parameters(used: Sequence[Parameter]) -> list[Element]:
    rows = [[p.name, str(p.value), p.source] for p in used]
    return [part("Parameters", [block(Table(["name", "value", "source"], rows))])] if rows else []


def provenance(origin: Origin, software: dict[str, str]) -> Element:
    hashes = [[source.role, source.name, source.sha256] for source in origin.sources]
    software = software | {name: _installed(name) for name in ("veriboost", "numpy", "numba")}
    software["Python"] = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    content = [
        tag("pre", origin.command_line),
        block(Table(["input", "name", "SHA-256"], hashes)),
        block(Table(["software", "version"], list(software.items()))),
    ]
    return part("Inputs and versions", content)


def _installed(package: str) -> str:
    return next((found.version for found in metadata.distributions(name=package)), "not installed")
