"""Time a training on one device, and take the single steps that the oracle will judge."""

from __future__ import annotations

from typing import Any

from .. import backends, timing
from ..channel import Channel
from ..interface import Job, Tensor
from ..memory import peak_process_bytes


def run(request: dict[str, Any], channel: Channel) -> None:
    backend = backends.load(request, channel)
    device = request["device"]

    # Timing comes first, so that the first step pays the start-up costs that a user's would.
    job = Job.received(request["job"])
    trainer = backend.trainer(device, job)
    loop = timing.Loop(trainer, batches=len(job.images), recorded_steps=request["recorded_steps"])
    channel.send("stepped", seconds=loop.run(1), placement=trainer.placement(), mode=trainer.mode)
    timings = timing.measure(loop, request["learning_steps"], request["time_cap"])
    losses = [float(loss) for loss in (*loop.first_losses, loop.last_loss)]
    channel.send(
        "timed",
        steps=loop.steps,
        losses=Tensor.of([len(losses)], losses).encode(),
        peak_device_bytes=trainer.peak_device_bytes(),
        peak_process_bytes=peak_process_bytes(),
        **timings._asdict(),
    )

    for name, trial in request["trials"].items():
        trainer = backend.trainer(device, Job.received(trial))
        trainer.step(0)
        trainer.synchronize()
        channel.send("updated", network=name, weights=[tensor.encode() for tensor in trainer.weights()])
