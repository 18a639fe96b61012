"""One stored report, at an address of its own."""

import streamlit as st

from dashboard import state, widgets

report, store_error = state.find_report(st.query_params.get("id", "latest"))
if store_error:
    widgets.notice(f"This report was not stored, so export it now to keep it. {store_error}", "warning")
widgets.show_report(report)
