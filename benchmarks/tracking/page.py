"""Results as Markdown tables and a chart."""

import re
from collections.abc import Sequence
from pathlib import Path

from .results import Results

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
_TABLES = re.compile(r"(?<=<!-- results -->\n).*(?=\n<!-- end of results -->)", re.DOTALL)


def tables(results: Results) -> str:
    races = [_race_row(results, job) for job in results.races]
    columns = ("Job", "Against xgboost", "Result", "Against other peers")
    return "\n\n".join(
        _table(header, rows)
        for header, rows in ((columns, races), (("Figure", "Value"), [*results.figures.items()]))
        if rows
    )


def _race_row(results: Results, job: str) -> tuple[str, ...]:
    entries = results.races[job]
    others = [
        f"{peer} {results.ratio(job, peer):.1f}x ({entry['quality']})"
        for peer, entry in entries.items()
        if peer not in ("veriboost", "xgboost")
    ]
    return job, f"{results.ratio(job):.1f}x", entries["veriboost"]["quality"], "; ".join(others)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def write_page(results: Results) -> None:
    text = _TABLES.sub(lambda _: tables(results), PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")
    draw_chart(results, PAGE.with_suffix(".svg"))


def draw_chart(results: Results, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    jobs = sorted(results.races, key=results.ratio)
    style = {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(8, 1 + 0.24 * len(jobs)), layout="constrained")
        axes = figure.subplots()
        ratios = [results.ratio(job) for job in jobs]
        bars = axes.barh(jobs, [ratio - 1 for ratio in ratios], left=1, color="#3b6ea5")
        axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3)
        axes.set(xscale="log", xlabel="times as fast as xgboost (logarithmic)")
        ticks = [1, 2, 5, 10, 20, 50]
        axes.set_xticks(ticks, labels=[f"{tick}x" for tick in ticks])
        axes.minorticks_off()
        axes.margins(x=0.1, y=0.01)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None})
