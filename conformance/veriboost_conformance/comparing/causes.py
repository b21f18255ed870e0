"""Why two models part: audit each, and see what sets the audits apart."""

from dataclasses import replace

from ..auditing import scope
from ..auditing.checks import Progress
from ..auditing.checks.numbers import intercept_findings
from ..auditing.inputs import AuditInputs
from ..models.model import Model
from ..report import Cause, Finding, Verdict
from . import builds, trainings
from .differences import NUMBERS, NodeDifference, first_difference
from .evident import DECIDE, followed_by, other_rounds, real, without_audit
from .names import columns_in_words
from .nodes import OTHER_ROWS, ROUNDING, freedom_used, tie
from .sides import Side, audited

_HARMLESS = ("rounding", "tie")


def cause_from_audits(
    first: AuditInputs, second: AuditInputs, findings: list[Finding], progress: Progress | None
) -> tuple[Cause, list[str]]:
    """Return the cause of a difference, and a note on each model's audit."""
    models = first.model, second.model
    for own, other, name in ((first, second, "second"), (second, first, "first")):
        if (
            _is_the_earlier_model(own)
            and (side := audited(name, other, progress or _silent)).report.ok
        ):
            return real(f"the {name} model is what this training makes of the other"), [side.note]
    if (difference := first_difference(*models)[0]) is None:
        return _of_intercepts(first, second.model, findings), []
    last = max(difference.tree, first.first_tree, second.first_tree)  # so each has a tree to audit
    a, b = _audits(first.up_to_tree(last), second.up_to_tree(last), progress)
    cause = _cause(a, b, difference)
    # A harmless difference may hide a later one, and a few trees may suit a wrong build by luck.
    if cause and (cause.name in _HARMLESS or a.has_inferred_build or b.has_inferred_build):
        a, b = _audits(first, second, progress)
        whole = _cause(a, b, first_difference(*models, ignored=NUMBERS)[0])
        cause = (other_rounds(findings) or whole) if whole is ROUNDING else whole
    if cause and cause.name in _HARMLESS:
        cause = _with_source(cause, a, b)
    return cause or _unexplained(*models), [a.note, b.note]


def _is_the_earlier_model(inputs: AuditInputs) -> bool:
    model, earlier = inputs.model, inputs.earlier
    if earlier is None or len(model.trees) != len(earlier.trees):
        return False
    return first_difference(model, earlier)[0] is None


def _silent(done: int, total: int) -> None:
    pass


def _of_intercepts(inputs: AuditInputs, second: Model, findings: list[Finding]) -> Cause:
    """Return the cause where the trees are the same, and the intercepts are not."""
    inputs = inputs.with_params({"base_score": None}).with_dialect(older_intercepts=False)
    both = inputs, inputs.with_model(intercept=second.intercept)
    if scope.unsupported(inputs) or any(any(intercept_findings(own)) for own in both):
        return real("the models start from other intercepts")
    return other_rounds(findings) or ROUNDING


def _audits(
    first: AuditInputs, second: AuditInputs, progress: Progress | None
) -> tuple[Side, Side]:
    tell = progress or _silent
    a = audited("first", first, lambda done, total: tell(done, 2 * total))
    return a, audited("second", second, lambda done, total: tell(total + done, 2 * total))


def _cause(a: Side, b: Side, difference: NodeDifference | None) -> Cause | None:
    """Name all that is shown to matter. The first gives the cause its name and its next step."""
    if not (a.fitting and b.fitting):
        return _with_failing(a, b)
    if difference and difference.tree < max(a.inputs.first_tree, b.inputs.first_tree):
        return None
    data = trainings.other_data(a, b)
    if data and data.name == "columns":  # an order is only known in part, so two cannot be compared
        return data if a.saw_given_features or b.saw_given_features else None
    node = None if data else freedom_used(a, b, difference)
    causes = [data, _parameters(a, b, node), _columns(a, b, node)]
    causes += builds.builds_that_matter(a.inputs, b.inputs)
    if not (found := [cause for cause in causes if cause]):
        return tie(difference, "rounding decides the choice") if difference and not node else node
    how = [node] if node and node is not ROUNDING and node.name != found[0].name else []
    return followed_by(*found, *how)


def _parameters(a: Side, b: Side, node: Cause | None) -> Cause | None:
    if not (listed := trainings.other_parameters(a.inputs, b.inputs)):
        return None
    if node and node.name in ("sample", "cuts"):
        return Cause(node.name, f"{node} The models were trained with {listed}.", DECIDE)
    return real(f"the models were trained with {listed}")


def _columns(a: Side, b: Side, node: Cause | None) -> Cause | None:
    """A column's place decides only which of tied splits wins, and what the samples hold."""
    words = columns_in_words(a.inputs.model, b.inputs.model)
    if not words or not node or node.name not in ("tie", "sample", "columns"):
        return None
    how = node if node.name == "columns" else "xgboost breaks ties and draws columns by position."
    step = "To get one model, train both on the same columns in the same order."
    return Cause("columns", f"{words} {how}", step)


def _with_source(cause: Cause, a: Side, b: Side) -> Cause:
    """Say where a tie or rounding comes from, as one xgboost always computes the same."""
    if loose := [side for side in (a, b) if side.inputs.dialect.foreign and not side.report.ok]:
        return _to_audit(cause, loose[0])
    build = builds.other_release(a.inputs, b.inputs) or builds.other_platform(a.inputs, b.inputs)
    if build is None:
        return cause
    return replace(followed_by(build, cause), next_step=f"{cause.next_step} {build.next_step}")


def _with_failing(a: Side, b: Side) -> Cause | None:
    """Return the cause where at least one model does not follow from the data, if one is shown."""
    failing = [side for side in (a, b) if side.fitting is None]
    release = builds.other_release(a.inputs, b.inputs)
    if release and builds.other_algorithms(a.given, b.given):
        return followed_by(release, f"They fit {a.given.model.objective} by other algorithms.")
    for side in failing:
        is_excused = side.report.verdict is Verdict.INCONCLUSIVE and not side.given.dialect.certain
        if not side.report.findings or (release and is_excused):
            return None
        if (own := side.report.cause) and own.name == "platform":  # which is possible, not shown
            return Cause("unknown", f"The {side.name} model's audit says: {own}", own.next_step)
    if _saw_other_rows(a, b, failing):
        return OTHER_ROWS
    if len(failing) == 2:
        return None
    clause = f"the {failing[0].name} model does not follow from the data, and the other does"
    return _to_audit(real(clause), failing[0])


def _saw_other_rows(a: Side, b: Side, failing: list[Side]) -> bool:
    """Two models that both fail may share their sample, unless their roots' covers differ."""
    if not all(own.report.cause and own.report.cause.name == "row_order" for own in failing):
        return False
    one, other = (side.given.model.trees[0].cover[0] for side in (a, b))
    return len(failing) == 1 or one != other


def _to_audit(cause: Cause, side: Side) -> Cause:
    step = f"Find out how the {side.name} model was trained, and audit it before you rely on it."
    return replace(trainings.with_audits(cause, side), next_step=step)


def _unexplained(a: Model, b: Model) -> Cause:
    obstacle = "This data and these parameters do not account for the two models."
    step = "Give the data and the parameters of one of the trainings. The notes say what fails."
    return without_audit(a, b, obstacle, step)
