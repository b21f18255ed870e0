"""Plot gain against threshold at one node, for its strongest numeric features."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from ..auditing.derivation import Candidate
from ..explaining.node import NodeDetails
from .elements import drawing, part, shortened, tag

PANELS = 6
WIDTH, HEIGHT = 350.0, 190.0
LEFT, RIGHT, TOP, BOTTOM = 66.0, 340.0, 26.0, 166.0


@dataclass(frozen=True)
class _Axis:
    """A linear scale from the values `low` to `high` onto the pixels `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(self.start + float(np.clip(share, 0, 1)) * (self.end - self.start), 1)


def gain_plot(details: NodeDetails | None) -> list[Element]:
    """Return a section with a panel for each of the strongest numeric features, if any."""
    if details is None:
        return []
    categorical = details.stats.inputs.model.categorical
    ranked = [candidate for candidate, _ in details.ranking]
    features = dict.fromkeys(c.feature for c in ranked if c.feature not in categorical)
    curves = {f: [c for c in details.candidates[f] if np.isfinite(c.gain)] for f in features}
    shown = [feature for feature, curve in curves.items() if curve][:PANELS]
    if not shown:
        return []
    gains = [c.gain for c in ranked if np.isfinite(c.gain)]
    gains += [c.gain for feature in shown for c in curves[feature]]
    y = _Axis(min(0.0, *gains), max(gains), BOTTOM, TOP)
    caption = (
        f"Every candidate at node {details.node} on the strongest numeric features, on one scale. "
        "Blue is legal and grey is barred."
    )
    if details.chosen:
        caption += " The ring is the model's split, and the dashed line its gain."
    panels = [_panel(details, feature, curves[feature], y) for feature in shown]
    return [part("Gain against threshold", [tag("figure", [tag("figcaption", caption), *panels])])]


def _panel(details: NodeDetails, feature: int, curve: list[Candidate], y: _Axis) -> Element:
    inputs, chosen = details.stats.inputs, details.chosen
    # The values set the range, as a threshold that sets the missing apart may lie far beyond.
    values = inputs.data.features[details.rows, feature]
    x = _Axis(float(np.nanmin(values)), float(np.nanmax(values)), LEFT, RIGHT)
    label = inputs.model.feature_label(feature)
    shapes = [
        tag("text", shortened(label, 38), x=LEFT, y=TOP - 12, kind="heading"),
        tag("path", d=f"M{LEFT},{TOP} V{BOTTOM} H{RIGHT}", kind="edge"),
        tag("text", f"{y.high:.3g}", x=LEFT - 6, y=TOP + 4, kind="id"),
        tag("text", "gain", x=LEFT - 6, y=(TOP + BOTTOM) / 2, kind="id"),
        tag("text", f"{y.low:.3g}", x=LEFT - 6, y=BOTTOM, kind="id"),
        tag("text", f"{x.low:.6g}", x=LEFT, y=BOTTOM + 15, kind="tick"),
        tag("text", "threshold", x=(LEFT + RIGHT) / 2 + 28, y=BOTTOM + 15, kind="id"),
        tag("text", f"{x.high:.6g}", x=RIGHT, y=BOTTOM + 15, kind="id"),
    ]
    for kind, barred in (("barred", True), ("legal", False)):
        own = [c for c in curve if bool(details.barred_by(c)) == barred]
        # One dot to a pixel keeps the file small, however many candidates there are.
        dots = {(round(x(_threshold(c))), round(y(c.gain))) for c in own}
        shapes.append(tag("path", d="".join(f"M{a},{b}h0" for a, b in sorted(dots)), kind=kind))
    if chosen and np.isfinite(chosen.gain):
        shapes.append(tag("path", d=f"M{LEFT},{y(chosen.gain)} H{RIGHT}", kind="level"))
        if chosen.feature == feature and not np.isnan(_threshold(chosen)):
            shapes.append(tag("circle", cx=x(_threshold(chosen)), cy=y(chosen.gain), r=5))
    return drawing(f"Gain against threshold for {label}", WIDTH, HEIGHT, shapes)


def _threshold(candidate: Candidate) -> float:
    return np.nan if isinstance(candidate.test, tuple) else candidate.test
