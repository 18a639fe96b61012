"""One HTML file that opens anywhere, offline."""

import json

import msgspec
from plotly.offline import get_plotlyjs

from diagnostics.report.model import Report
from diagnostics.sharing.charts import CONFIG, charts_of
from diagnostics.sharing.sections import templates


def to_html(report: Report) -> str:
    charts = charts_of(report)
    page = templates().get_template("page.html")
    return page.render(
        report=report,
        data=msgspec.to_builtins(report),
        charts=charts,
        figures={chart.name: json.loads(chart.figure.to_json()) | {"config": CONFIG} for chart in charts},
        plotly=get_plotlyjs() if charts else "",
    )
