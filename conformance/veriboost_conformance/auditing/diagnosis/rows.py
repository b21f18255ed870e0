"""The usual ways in which only some of a table's rows come to be trained on."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from ...models.model import number
from ...report import Cause
from ..checks.numbers import estimated_intercept
from ..inputs import AuditInputs, Column
from ..objectives import objective_of
from ..objectives.base import EPSILON
from ..rounded import UNIT
from .changes import USUAL_SEEDS, Change, seeds_to_try
from .cuts import absent_thresholds
from .first_tree import FirstTree, sampled
from .parameters import other_row_samples
from .values import transformed_features

TEST_SIZES = (0.2, 0.3, 0.25, 0.1, 0.33, 0.15, 0.4, 0.5, 1 / 3, 0.05, 0.35)
MOST_CLASSES = 100  # of labels by which a split may have been stratified
_ROWS_TO_STRATIFY = 1_000_000  # the seeds to try for that, times the rows of the table
MOST_MATCHES = 40  # of the intercept, that are tried with a further change


class Subset(NamedTuple):
    """Some of the rows, in the order of training, with the words and the code that select them."""

    rows: np.ndarray
    words: str
    code: str


class MeanLabel(NamedTuple):
    """Each row's label, and the mean that those of the training rows must have."""

    labels: np.ndarray
    stored: float
    slack: float


def other_rows(first: FirstTree) -> Iterator[Change]:
    """Yield the subsets of the rows that give the first tree its covers."""
    inputs = first.inputs
    if inputs.data.shard or objective_of(inputs).needs_all_rows or not 0 < first.share < 1:
        return
    mean = _mean_label(inputs)
    splits = _random_splits(inputs, _likely_counts(first), mean)
    for subset in chain(_runs(first), _cleaned(inputs), splits, _ranges(first)):
        if 0 < len(subset.rows) < len(inputs.data) and first.fits(inputs, subset.rows):
            yield Change(inputs.take(subset.rows), (_slip(subset, inputs),))
    yield from _with_a_further_change(first, mean) if mean else ()


def _slip(subset: Subset, inputs: AuditInputs) -> Cause:
    count, total = len(subset.rows), len(inputs.data)
    share = f"{min(100 * count / total, 99.9):.3g}% of the {total:,} rows"
    return Cause("rows", f"only {subset.words}, or {share}", subset.code)


def _likely_counts(first: FirstTree) -> range:
    """Return the numbers of rows from which the root's cover could come."""
    total, h, rate = len(first.h), first.h, first.inputs.params["subsample"]
    if rate == 1 and (count := first.n_rows_seen):
        return range(count, count + 1)
    middle = total * first.share / rate
    spread = 4 * np.sqrt(middle * max(h @ h / total / h.mean() ** 2 / rate - 1, 0)) + 2
    return range(min(max(int(middle - spread), 1), total), min(int(middle + spread), total) + 1)


def _usual_counts(total: int) -> list[int]:
    """Return the numbers of rows that a usual share leaves, rounded either way."""
    shares = [1 - size for size in TEST_SIZES]
    return [*dict.fromkeys(f(share * total) for share in shares for f in (math.floor, math.ceil))]


def _runs(first: FirstTree) -> Iterator[Subset]:
    """Yield the first rows or the last, as a split by time or a skipped header leaves them."""
    inputs, cover, total = first.inputs, first.tree.cover[0], len(first.h)
    likely = _likely_counts(first)
    counts = [count for count in _usual_counts(total) if count in likely]
    # Which of the first rows are sampled does not depend on how many follow.
    for h in (sampled(inputs, first.h, first.terms), first.h[::-1]):
        counts.append(int(np.abs(h.cumsum() - cover).argmin()) + 1)
    return _ends(total, counts)


def _ends(total: int, counts: list[int]) -> Iterator[Subset]:
    for count in dict.fromkeys(counts):
        for words, span in (("first", slice(count)), ("last", slice(total - count, None))):
            index = f"[{span.start or ''}:{span.stop or ''}]"
            code = f"X, y = X{index}, y{index}"
            yield Subset(np.arange(total)[span], f"the {words} {count:,} rows", code)


def _cleaned(inputs: AuditInputs) -> Iterator[Subset]:
    features, labels = inputs.data.features, inputs.data.labels
    is_complete = ~np.isnan(features).any(axis=1)
    code = "keep = X.notna().all(axis=1); X, y = X[keep], y[keep]"
    yield Subset(np.flatnonzero(is_complete), "the rows that have no missing value", code)
    is_repeat = pd.DataFrame(np.hstack([features, labels])).duplicated().to_numpy()
    code = "keep = ~X.assign(label=y).duplicated(); X, y = X[keep], y[keep]"
    yield Subset(np.flatnonzero(~is_repeat), "the rows that repeat no earlier one", code)


def _ranges(first: FirstTree) -> Iterator[Subset]:
    """Yield the rows on one side of a value of some column, such as a date, or of the label."""
    data, model = first.inputs.data, first.inputs.model
    cover = first.tree.cover[0] / first.inputs.params["subsample"]
    numeric = [f for f in range(model.n_features) if f not in model.categorical]
    columns = [
        (model.feature_label(f), _in_code(first.inputs, f), data.columns[f]) for f in numeric
    ]
    for label, name, column in [*columns, ("the label", "y", Column(data.labels[:, 0]))]:
        n_values = len(column.distinct)
        if n_values < 2:
            continue
        below = np.bincount(column.ranks, first.h)[:n_values].cumsum()
        for sign, sums in (("<", below[:-1]), (">=", below[-1] - below[:-1])):
            rank = int(np.abs(sums - cover).argmin()) + 1
            is_kept = (column.ranks < rank) if sign == "<" else (column.ranks >= rank)
            test = f"{sign} {number(column.distinct[rank])}"
            code = f"keep = {name} {test}; X, y = X[keep], y[keep]"
            rows = np.flatnonzero(is_kept & (column.ranks < n_values))
            yield Subset(rows, f"the rows where {label} {test}", code)


def _in_code(inputs: AuditInputs, feature: int) -> str:
    model = inputs.model
    return f"X[{model.feature_label(feature)}]" if model.feature_names else f"X[:, {feature}]"


def _random_splits(inputs: AuditInputs, counts: range, mean: MeanLabel | None) -> Iterator[Subset]:
    """Yield what scikit-learn and pandas draw from each seed, where that is so many rows."""
    total = len(inputs.data)
    plans = [plan for plan in _plans(total, counts) if _left_by(plan, total) in counts][:4]
    shares = [round(1 - size, 2) for size in TEST_SIZES]
    shares = [share for share in shares if round(share * total) in counts][:2]
    seeds, labels = seeds_to_try(inputs), inputs.data.labels[:, 0]
    # A stratified split keeps each class's share to within a row, and takes far longer to draw.
    is_even = mean is None or abs(mean.labels.mean() - mean.stored) <= mean.slack + 4 / counts[0]
    is_even = is_even and len(np.unique(labels[: 10 * MOST_CLASSES])) <= MOST_CLASSES
    for place, seed in enumerate(seeds if plans or shares else ()):
        order = np.random.RandomState(seed).permutation(total)
        for plan in plans:
            rows = order[total - _left_by(plan[:1], total) :]
            if plan[1:]:
                second = np.random.RandomState(seed).permutation(len(rows))
                rows = rows[second[len(rows) - _left_by(plan, total) :]]
            yield _split(rows, plan, seed)
        for share in shares:
            call = f"sample(frac={share}, random_state={seed})"
            code = f"X = X.{call}; y = y[X.index]"
            yield Subset(order[: round(share * total)], f"the random sample of {call}", code)
        if is_even and place < max(4, _ROWS_TO_STRATIFY // total):
            yield from _stratified(labels, plans[:2], seed)


def _plans(total: int, counts: range) -> list[tuple[float, ...]]:
    """Return the test sizes of one split, or of two in turn that set a validation set aside."""
    rare = [percent / 100 for percent in range(1, 100)] + [total - counts[0]] * (len(counts) == 1)
    single = [(size,) for size in TEST_SIZES]
    one_more = [(size,) for size in rare if _left_by((size,), total) in counts][:1]
    return [*dict.fromkeys([*single, *product(TEST_SIZES[:6], repeat=2), *one_more])]


def _left_by(plan: tuple[float, ...], count: int) -> int:
    for size in plan:
        count -= size if isinstance(size, int) else math.ceil(size * count)
    return count


def _split(rows: np.ndarray, plan: tuple[float, ...], seed: int, option: str = "") -> Subset:
    calls = [
        f"train_test_split(X, y, test_size={size}, random_state={seed}{option})" for size in plan
    ]
    words = f"the training part of the random split {', and then of '.join(calls)}"
    return Subset(rows, words, "; ".join(f"X, _, y, _ = {call}" for call in calls))


def _stratified(labels: np.ndarray, plans: list[tuple[float, ...]], seed: int) -> Iterator[Subset]:
    from sklearn.model_selection import train_test_split

    for plan in plans:
        rows = np.arange(len(labels))
        try:
            for size in plan:
                options = {"test_size": size, "random_state": seed, "stratify": labels[rows]}
                rows = train_test_split(rows, **options)[0]
        except ValueError:  # some class is too rare
            return
        yield _split(rows, plan, seed, ", stratify=y")


def _mean_label(inputs: AuditInputs) -> MeanLabel | None:
    """Return what the intercept says of the training rows' labels, if it is their mean."""
    labels = inputs.data.labels[:, 0]
    stored, derived = inputs.model.intercept, np.ravel(estimated_intercept(inputs).value)
    slack = 8 * UNIT * float(np.abs(labels).mean())
    if inputs.model.objective.startswith("multi:"):  # the logarithms of shares, each plus 1e-6
        labels, stored, derived = labels == 0, softmax(stored), softmax(derived)
        slack = EPSILON * (len(stored) + 1)
    is_mean = abs(derived[0] - labels.mean()) <= slack and not inputs.model.intercept_was_given
    return MeanLabel(labels, stored[0], slack) if is_mean else None


def _with_a_further_change(first: FirstTree, mean: MeanLabel) -> Iterator[Change]:
    """Find a split by its mean label, where a scaler or an unstated subsample hides the covers."""
    inputs, total, counts = first.inputs, len(first.h), _likely_counts(first)
    is_usual = first.n_rows_seen in _usual_counts(total)
    if inputs.params.is_assumed("subsample") and not is_usual:
        counts = range(counts[0], total + 1)
    elif not absent_thresholds(inputs):
        return
    ends = _ends(total, [count for count in _usual_counts(total) if count in counts])
    subsets = chain(ends, _random_splits(inputs, counts, mean))
    matches = (s for s in subsets if abs(mean.labels[s.rows].mean() - mean.stored) <= mean.slack)
    for subset in islice(matches, MOST_MATCHES):
        part, slip = first.take(subset.rows), _slip(subset, inputs)
        samples = other_row_samples(part, [*USUAL_SEEDS[:4]])
        for further in chain(samples, transformed_features(part.inputs)):
            yield replace(further, slips=(slip, *further.slips))
