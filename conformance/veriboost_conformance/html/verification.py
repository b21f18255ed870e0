"""The page of `veriboost verify`."""

import hashlib
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from .. import oracle
from ..dataset import as_numbers
from ..document import Table, counted
from ..models import read_model
from ..report import Verdict
from ..verifying import Verification, results_table
from . import page
from .elements import block, part
from .page import Origin, Source
from .reports import parting_trees

_WORST_FIRST = "violates", "differs", "inconclusive", "conforms", "identical"
_NOT_CHECKED = [
    "Any other data or parameters.",
    "The reference on all the rows and rounds: it gets those that the table names.",
    "xgboost's model on more than one thread, which only gives its time.",
    "Speed: each time is that of a single run.",
]


def verification_page(results: list[Verification], setting: str, origin: Origin) -> str:
    """Return the page of some runs, under the worst of their verdicts."""
    reports = [side.report for result in results for side in result.sides.values()]
    verdict = Verdict(min((report.verdict for report in reports), key=_WORST_FIRST.index))
    same = sum(report.verdict is Verdict.IDENTICAL for report in reports)
    meaning = f"{same} of {counted(len(reports), 'model')} came out the same as xgboost's."
    parts = [part("Runs", [block(results_table(results))])]
    for result in results:
        parts += _departures(result)
    parts += page.bullets("Not checked", _NOT_CHECKED)
    stated = [[r.name, ", ".join(f"{k}={v}" for k, v in r.job.params.items())] for r in results]
    parts.append(part("Parameters", [block(Table(["run", "all but the defaults"], stated))]))
    origin = replace(origin, sources=[*origin.sources, *_sources(results, origin)])
    parts.append(page.provenance(origin, {"xgboost": oracle.VERSION, "dialect": oracle.DIALECT}))
    title = "The engine and the reference, each against xgboost."
    return page.page(title, verdict, meaning, [title, setting], parts)


def _departures(result: Verification) -> list[Element]:
    parts: list[Element] = []
    for name, side in result.departures.items():
        report = side.report
        lines = [*map(str, report.findings[:1]), *([str(report.cause)] if report.cause else [])]
        lines += [report.extent, *report.notes, *report.not_checked]
        parts += page.bullets(f"The {name} on {result.name}: {report.verdict}", lines)
        ours, theirs = read_model(side.model), read_model(side.standard)
        parts += parting_trees({f"the {name}": ours, "xgboost": theirs})
    return parts


def _sources(results: list[Verification], origin: Origin) -> list[Source]:
    """Hash what is in no file: bundled data as float32, and xgboost's models as saved JSON."""
    sources = []
    if not any(source.role == "data" for source in origin.sources):
        for name, data in {result.job.data.name: result.job.data for result in results}.items():
            table = np.column_stack([as_numbers(data.features), np.float32(data.labels)])
            sources.append(Source("data", name, hashlib.sha256(table.tobytes()).hexdigest()))
    for result in results:
        saved = result.sides["engine"].standard.save_raw("json")
        sources.append(Source("xgboost's model", result.name, hashlib.sha256(saved).hexdigest()))
    return sources
