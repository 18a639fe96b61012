"""Apply a repair or its undoing, and check again."""

from diagnostics.plans import repair
from diagnostics.report.facts import Facts
from diagnostics.runs.changing import Change
from diagnostics.runs.run import Request


def check_again(facts: Facts) -> Request:
    return Request("fix", (facts.environment.executable or "",))


class Repair(Change):
    how_to_go_on = "Run the repair again to carry on, or undo it."

    def apply(self) -> Request:
        journal = repair.begin(self.facts)
        try:
            self.run_steps(self.plan.steps)
            journal.is_finished = True
        finally:
            repair.record_end(self.facts.environment, journal)
        return check_again(self.facts)


class Undo(Change):
    def apply(self) -> Request:
        self.run_steps(self.plan.steps)
        repair.forget(self.facts.environment)
        return check_again(self.facts)
