"""Which builds of xgboost trained two models: their releases, platforms and threads."""

from dataclasses import replace

from ..auditing import scope
from ..auditing.inputs import AuditInputs
from ..auditing.objectives import OBJECTIVES
from ..dialects import DIALECTS, Dialect, nearest_dialect
from ..report import Cause
from .evident import followed_by, release_name
from .trainings import changed_defaults, matters, taking, values

_OF_THE_PLATFORM = (
    "platform",
    "threads",
    "by_other_compiler",
    "unknown_c_library",
    "bins_earlier_trees",
)


def builds_that_matter(a: AuditInputs, b: AuditInputs) -> list[Cause]:
    """Return the other release and the other platform, each if a model fails under it."""
    causes = []
    if (release := other_release(a, b)) and matters(_taking_release, a, b):
        names = [name for name in changed_defaults(a, b) if matters(taking(name), a, b)]
        defaults = (f"Their defaults for {name} are {values(name, a, b)}." for name in names)
        causes.append(followed_by(release, *defaults))
    if (platform := other_platform(a, b)) and matters(_taking_platform, a, b):
        causes.append(platform)
    return causes


def _taking_release(own: AuditInputs, other: AuditInputs) -> AuditInputs:
    inputs = taking(*changed_defaults(own, other))(own, other)
    return replace(inputs, dialect=_moved(other.dialect, own.dialect))


def _taking_platform(own: AuditInputs, other: AuditInputs) -> AuditInputs:
    return replace(own, dialect=_moved(own.dialect, other.dialect))


def _moved(release: Dialect, build: Dialect) -> Dialect:
    return replace(release, **{name: getattr(build, name) for name in _OF_THE_PLATFORM})


def _release(inputs: AuditInputs) -> str:
    """Return the release that trained a model: its file's, unless the rules are another's."""
    version, rules = inputs.model.version[:2], inputs.dialect.release
    return release_name(version if version and nearest_dialect(version).release == rules else rules)


def other_release(a: AuditInputs, b: AuditInputs) -> Cause | None:
    """Name the two releases, if they differ."""
    one, other = _release(a), _release(b)
    if one == other or a.dialect.foreign or b.dialect.foreign:
        return None
    older = _release(min(a, b, key=lambda inputs: (inputs.dialect.release, inputs.model.version)))
    engine = f', or with veriboost and dialect="{older}"' if older in DIALECTS else ""
    return Cause(
        "release",
        f"Another release: xgboost {one} trained the first model, and {other} the second.",
        f"To keep the older model, train with xgboost {older}{engine}. "
        'The manual says what changed, under "Upgrading xgboost".',
    )


def other_algorithms(a: AuditInputs, b: AuditInputs) -> bool:
    """Say whether the two releases fit this objective in altogether other ways."""
    objective = OBJECTIVES.get(a.model.objective)
    is_smoothed = objective is not None and objective.is_smoothed
    return is_smoothed and a.dialect.smooths_quantiles != b.dialect.smooths_quantiles


def other_platform(a: AuditInputs, b: AuditInputs) -> Cause | None:
    """Name the two platforms if they differ, or else the threads or the compilers."""
    if a.dialect.foreign or b.dialect.foreign:
        return None
    one, other = a.dialect.platform, b.dialect.platform
    threads = [scope.build(inputs)["threads"] for inputs in (a, b)]
    if one != other:
        stated = f'platform="{one.name}"' + (f" and nthread={threads[0]}" if threads[0] else "")
        return Cause(
            "platform",
            f"Another platform: the first model is what xgboost trains on {one.title}, "
            f"and the second on {other.title}.",
            f"To get the first model on any system, train with veriboost and {stated}.",
        )
    if a.dialect.by_other_compiler != b.dialect.by_other_compiler:
        message = "Another sample: two builds, such as xgboost and xgboost-cpu, draw differently."
        return Cause("sample", message, "To get one model, install the same package for both.")
    if a.dialect.bins_earlier_trees != b.dialect.bins_earlier_trees:
        message = (
            "Another matrix: only one training went on from its xgb_model on a QuantileDMatrix."
        )
        return Cause("matrix", message, "To get one model, use the same kind of matrix for both.")
    if threads[0] != threads[1]:
        return Cause(
            "platform",
            f"Another number of threads: on {one.title} it decides which rows are sampled, and the "
            f"models were trained on {threads[0]} and {threads[1]}.",
            "To get one model, state the same nthread, and no more than either machine's cores.",
        )
    return None
