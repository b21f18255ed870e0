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
from ..verifying import Verification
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


def verification_page(
    results: list[Verification], table: Table, setting: str, origin: Origin
) -> str:
    reports = [report for result in results for report in (result.engine, result.reference)]
    verdict = Verdict(min((report.verdict for report in reports), key=_WORST_FIRST.index))
    same = sum(report.verdict is Verdict.IDENTICAL for report in reports)
    summary = [f"Identical to xgboost's: {same} of {counted(len(reports), 'model')}.", setting]
    parts = [part("Runs", [block(table)])]
    for result in results:
        parts += _departures(result)
    parts += page.bullets("Not checked", _NOT_CHECKED)
    stated = [[_name(r), ", ".join(f"{k}={v}" for k, v in r.job.params.items())] for r in results]
    parts.append(part("Parameters", [block(Table(["run", "all but the defaults"], stated))]))
    origin = replace(origin, sources=[*origin.sources, *_sources(results, origin)])
    parts.append(page.provenance(origin, {"xgboost": oracle.VERSION, "dialect": oracle.DIALECT}))
    title = "The engine and the reference, each against xgboost."
    return page.page(title, verdict, summary, parts)


def _name(result: Verification) -> str:
    return f"{result.job.data.name} by {result.job.params['tree_method']}"


def _departures(result: Verification) -> list[Element]:
    parts: list[Element] = []
    for side, report in (("engine", result.engine), ("reference", result.reference)):
        if report.verdict is not Verdict.IDENTICAL:
            title = f"The {side} on {_name(result)}: {report.verdict}"
            parts += page.bullets(title, page.summary(report) + report.notes + report.not_checked)
            ours, theirs = map(read_model, result.models[side])
            parts += parting_trees({f"the {side}": ours, "xgboost": theirs})
    return parts


def _sources(results: list[Verification], origin: Origin) -> list[Source]:
    """Hash what is in no file: bundled data as float32, and xgboost's models as saved JSON."""
    sources = []
    if not any(source.role == "data" for source in origin.sources):
        for name, data in {result.job.data.name: result.job.data for result in results}.items():
            table = np.column_stack([as_numbers(data.features), np.float32(data.labels)])
            sources.append(Source("data", name, hashlib.sha256(table.tobytes()).hexdigest()))
    for result in results:
        saved = result.models["engine"][1].save_raw("json")
        sources.append(Source("xgboost's model", _name(result), hashlib.sha256(saved).hexdigest()))
    return sources
