"""Import the compiled packages around the frameworks, which break more often than the frameworks do."""

import threading

from diagnostics.knowledge import packages
from diagnostics.pastes.signs import find_signs
from diagnostics.probes.interpreter import variables_for
from diagnostics.processes.workers import exception_in, run_worker
from diagnostics.report.facts import Environment, Neighbour


def probe_neighbours(environment: Environment, cancel: threading.Event | None = None) -> None:
    waiting = {name: module for name, module in packages.neighbours().items() if name in environment.packages}
    while waiting:
        request = {"task": "imports", "modules": waiting}
        outcome = run_worker(
            [environment.executable or ""], request, variables=variables_for(environment), cancel=cancel
        )
        results = [
            Neighbour(package=event["package"], failure=exception_in(event) if "summary" in event else None)
            for event in outcome.all("imported")
        ]
        if outcome.failure and len(results) < len(waiting):  # The next one took the worker down with it.
            outcome.failure.traceback = outcome.output[-8000:]
            results.append(Neighbour(package=list(waiting)[len(results)], failure=outcome.failure))
        environment.signs += find_signs(outcome.output)
        for result in results:
            del waiting[result.package]
            if result.failure:
                story = f"{result.failure.traceback}\n{result.failure.summary}"
                environment.signs += find_signs(story, packages.backend_of(result.package))
        environment.neighbours += results
