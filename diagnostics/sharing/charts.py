"""Each chart, built once for the dashboard and the exported page. They suit light and dark alike."""

import html
import textwrap
from typing import Any, NamedTuple

import plotly.graph_objects as go

from diagnostics.backends import BACKENDS
from diagnostics.bench.method import LOSS_TARGET
from diagnostics.report import wording
from diagnostics.report.model import Measurement, Report

COLOURS = ("#8b95a5", "#e8603c", "#e5a823", "#b06ad9", "#2fa6a0", "#4c86f0", "#d9599b")
GRID = "rgba(128, 128, 128, 0.22)"
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
CONFIG = {"displayModeBar": False, "responsive": True}


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Any


def charts_of(report: Report) -> list[Chart]:
    labels = wording.measurement_labels(report.measurements)
    timed = {label: item for label, item in zip(labels, report.measurements, strict=True) if item.samples_per_second}
    return [_throughput(timed), _losses(timed)] if timed else []


def _colour(item: Measurement) -> str:
    return COLOURS[list(BACKENDS).index(item.backend) % len(COLOURS) if item.backend in BACKENDS else 0]


def _text(label: str, width: int = 200) -> str:
    """Plotly reads its labels as markup."""
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(label, width))


def _figure(traces: list[Any], height: int, x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Any:
    axis = {"gridcolor": GRID, "zerolinecolor": GRID, "automargin": True, "fixedrange": True}
    clear = "rgba(0, 0, 0, 0)"
    common = {"template": "none", "paper_bgcolor": clear, "plot_bgcolor": clear, "height": height}
    margin = {"l": 10, "r": 30, "t": 10, "b": 45}
    return go.Figure(traces, {**common, "margin": margin, "xaxis": axis | x, "yaxis": axis | y, **layout})


def _throughput(timed: dict[str, Measurement]) -> Chart:
    ranked = sorted(timed.items(), key=lambda pair: pair[1].samples_per_second or 0)
    items = [item for _, item in ranked]
    rates = [item.samples_per_second or 0 for item in items]
    bars = go.Bar(
        orientation="h",
        x=rates,
        y=[_text(label, 26) for label, _ in ranked],
        text=[
            wording.rate(item.samples_per_second) + ("" if item.verified else f" ({wording.proof(item)})")
            for item in items
        ],
        textposition="outside",
        cliponaxis=False,
        marker={
            "color": [_colour(item) for item in items],
            "pattern": {"shape": ["" if item.verified else "/" for item in items]},
        },
        hovertemplate="%{y}: %{text} images/s<extra></extra>",
    )
    x = {"title": {"text": "Images per second"}, "range": [0, rates[-1] * (1.2 if items[-1].verified else 1.5)]}
    figure = _figure([bars], 80 + 46 * len(items), x, {"showgrid": False, "ticksuffix": "  "}, bargap=0.35)
    caption = "Longer is faster."
    if not all(item.verified for item in items):
        caption += " A striped bar is a training that was not verified."
    return Chart("throughput", "Training speed", caption, figure)


def _losses(timed: dict[str, Measurement]) -> Chart:
    # The curves should coincide, so each is drawn thinner than the one beneath it.
    lines = [
        go.Scatter(
            name=_text(label),
            x=list(range(1, len(item.losses) + 1)),
            y=item.losses,
            mode="lines",
            line={"color": _colour(item), "dash": DASHES[place % len(DASHES)], "width": 6 - 4 * place / len(timed)},
            hovertemplate="%{y:.4f}",
        )
        for place, (label, item) in enumerate(timed.items())
    ]
    figure = _figure(
        lines,
        360,
        {"title": {"text": "Training step"}},
        {"title": {"text": "Loss"}, "rangemode": "tozero"},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02},
        showlegend=True,
        hovermode="x",
    )
    figure.add_hline(
        LOSS_TARGET,
        line={"color": "#8b95a5", "dash": "dot", "width": 1},
        annotation={"text": "must end below this"},
        annotation_position="top right",
    )
    caption = (
        "Loss is how wrong the network still is, so it should fall. All start from the same weights and "
        "images: curves that lie on top of each other agree."
    )
    return Chart("losses", "Learning", caption, figure)
