"""From pasted text to a report. The text itself is not kept, only the lines that are evidence."""

from diagnostics.pastes.reading import read_paste
from diagnostics.report.model import Report
from diagnostics.report.verdict import verdict_of
from diagnostics.rules.engine import diagnose


def explain(text: str) -> Report:
    facts = read_paste(text)
    report = Report(kind="explain", complete=True, facts=facts, findings=diagnose(facts))
    report.verdict = verdict_of(report)
    return report
