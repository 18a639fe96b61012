"""Pieces that several pages use. Text from outside goes through `show`, never through Markdown."""

from functools import partial

import streamlit as st

from diagnostics.report.model import Report, Tone
from diagnostics.sharing.export import FORMATS, export, file_name
from diagnostics.sharing.sections import section


def show(name: str, *arguments: object) -> None:
    if html := section(name, *arguments).strip():
        st.html(html)


def notice(text: str, tone: Tone = "error") -> None:
    show("notice", text, tone)


def show_report(report: Report, store_error: str | None) -> None:
    if store_error:
        notice(f"This report was not stored, so export it now to keep it. {store_error}", "warning")
    show("verdict", report)
    _downloads(report)
    show("findings", report)
    if report.measurements:
        from diagnostics.sharing.charts import CONFIG, charts_of  # Brings plotly.

        for chart in charts_of(report):
            show("chart_heading", chart)
            st.plotly_chart(chart.figure, config=CONFIG, key=chart.name)
    show("measurements", report)
    show("setting", report)


def _downloads(report: Report) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        for file_format, label in (("html", "Export page"), ("json", "Export JSON")):
            st.download_button(
                label,
                partial(export, report, file_format),
                file_name(report, file_format),
                FORMATS[file_format],
                on_click="ignore",
                icon=":material/download:",
                type="primary" if file_format == "html" else "secondary",
            )
        st.caption("One file that opens offline, without your name, your computer's name or your home folder.")
