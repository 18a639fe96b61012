"""Run every rule, fold symptoms under their causes, and put the root cause first."""

import importlib

import msgspec

from diagnostics.report.facts import Environment, Facts
from diagnostics.report.model import Finding
from diagnostics.rules.commands import check_again
from diagnostics.rules.registry import RULES, Rule

SUBJECTS = ("nvidia_driver", "builds", "outcomes")
SEVERITIES = ("error", "warning", "info")

for _subject in SUBJECTS:
    importlib.import_module(f"diagnostics.rules.{_subject}")


def diagnose(facts: Facts) -> list[Finding]:
    findings: dict[tuple[object, ...], Finding] = {}
    for index, environment in enumerate(facts.environments or [Environment()]):
        view = msgspec.structs.replace(facts, environments=[environment])
        for finding in _fold([found for rule in RULES.values() for found in _apply(rule, view)]):
            finding.environment = index
            # A fault of the machine is found once for each environment.
            findings.setdefault((finding.code, finding.title, finding.fix, *finding.evidence), finding)
    return sorted(findings.values(), key=_rank)


def _rank(finding: Finding) -> tuple[int, int]:
    return SEVERITIES.index(finding.severity), RULES[finding.code].layer


def _apply(rule: Rule, facts: Facts) -> list[Finding]:
    return [
        Finding(
            code=rule.code,
            severity=found.severity or rule.severity,
            title=found.title,
            evidence=list(dict.fromkeys(line for line in found.evidence if line)),
            why=found.why or rule.why,
            fix=found.fix,
            confirm=check_again(facts) if found.confirm is None else found.confirm,
            backend=found.backend,
        )
        for found in rule.judge(facts)
    ]


def _explains(cause: Finding, symptom: Finding) -> bool:
    return (
        symptom.code in RULES[cause.code].explains
        and SEVERITIES.index(cause.severity) <= SEVERITIES.index(symptom.severity)
        and (cause.backend == symptom.backend or None in (cause.backend, symptom.backend))
    )


def _fold(findings: list[Finding]) -> list[Finding]:
    roots = sorted(findings, key=_rank)
    for symptom in roots[::-1]:
        if cause := next((other for other in roots if other is not symptom and _explains(other, symptom)), None):
            roots = [other for other in roots if other is not symptom]
            cause.symptoms[:0] = [symptom, *symptom.symptoms]
            symptom.symptoms = []
    return roots
