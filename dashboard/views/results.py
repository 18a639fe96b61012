"""Every stored report."""

import streamlit as st

from dashboard import widgets
from diagnostics.sharing.store import Store

PAGE_SIZE = 15


def turn_to(number: int) -> None:
    st.session_state["results_page"] = number


st.title("Results")
store, number = Store(), st.session_state.get("results_page", 0)
summaries = store.summaries(limit=PAGE_SIZE + 1, offset=number * PAGE_SIZE)
if not summaries and not number:
    st.write("Nothing is here yet. Every run is kept on this computer, and will be listed here.")
    st.page_link("views/home.py", label="Run diagnostics", icon=":material/play_arrow:")
for summary in summaries[:PAGE_SIZE]:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        widgets.show("summary", summary)
        st.page_link("views/report.py", label="Open", query_params={"id": summary.id})
        with st.popover("Delete", type="tertiary", key=f"ask-{summary.id}"):
            if st.button("Delete for good", key=f"delete-{summary.id}"):
                store.delete(summary.id)
                st.rerun()
if number or len(summaries) > PAGE_SIZE:
    with st.container(horizontal=True):
        st.button("Newer", disabled=not number, on_click=turn_to, args=(number - 1,))
        st.button("Older", disabled=len(summaries) <= PAGE_SIZE, on_click=turn_to, args=(number + 1,))
