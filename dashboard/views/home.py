"""The machine, the one button, and the run as it fills in."""

from pathlib import Path

import streamlit as st

from dashboard import state, widgets
from diagnostics.backends import title_of
from diagnostics.probes.discovery import Candidate, discover
from diagnostics.report.overview import machine_rows
from diagnostics.runs.run import Request, Run
from diagnostics.sharing.store import Store


def describe(candidate: Candidate) -> str:
    frameworks = ", ".join(map(title_of, candidate.backends()))
    place = str(candidate.executable).replace(str(Path.home()), "~", 1)
    return " · ".join(filter(None, (f"{candidate.name} ({candidate.source})", frameworks, place)))


def choose_environments() -> tuple[str, ...]:
    candidates = discover()
    labels = {str(candidate.executable): describe(candidate) for candidate in candidates}
    last_run = state.RUNNER.job
    chosen = last_run.request.pythons if last_run else list(labels)[:1]
    picked = st.multiselect(
        "Python environments to examine",
        list(dict.fromkeys([*labels, *chosen])),
        default=chosen,
        format_func=lambda path: labels.get(path, path),
        accept_new_options=True,
        placeholder="Pick one or several, or type the path of a Python or of an environment's folder",
        help="Each environment has its own packages. Choose the one that you train in, or several to compare.",
        key="environments",
    )
    return tuple(picked)


def offer_run() -> None:
    # The button goes above the list, which shrinks as it loses focus and would move it out from under a click.
    top = st.container()
    pythons = choose_environments()
    st.caption("Pick one, or type a path and press Enter. Nothing is installed or changed there.")
    if top.button("Run diagnostics", type="primary", icon=":material/play_arrow:"):
        state.RUNNER.start(Run(Request("bench", pythons)))
        st.session_state["following"] = True
        st.rerun()
    if state.RUNNER.error:
        widgets.notice(state.RUNNER.error)
    for latest in Store().summaries(limit=1):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            widgets.show("summary", latest)
            st.page_link("views/report.py", label="Open last result", query_params={"id": latest.id})


current, is_busy = state.RUNNER.job, state.RUNNER.is_busy
if current and not is_busy and st.session_state.pop("following", False) and not state.RUNNER.error:
    st.switch_page("views/report.py", query_params={"id": current.report.id})

st.title("Is your GPU really training?")
st.write(
    "rigcheck trains a small network on each device that your frameworks can reach, checks the answers, "
    "and tells you what to fix. It takes about half a minute, and nothing leaves this computer."
)
widgets.show("cards", machine_rows(state.machine()))
if current and is_busy:
    st.session_state["following"] = True
    widgets.follow(state.RUNNER)
else:
    offer_run()
