"""fastai: a real `Learner` with its default callbacks, on the CPU and on the device that fastai picks."""

from __future__ import annotations

from typing import Any

import fastai
import torch
from fastai.basics import SGD, CrossEntropyLossFlat, DataLoader, DataLoaders, Learner, default_device

from ..interface import Job, Trainer
from .torch_backend import TorchBackend, TorchTrainer, device_id


class FastaiTrainer(TorchTrainer):
    def make_optimizer(self, job: Job) -> None:
        """Enters `fit` as far as its first batch, so that batches can be taken one at a time."""
        loader = DataLoader(list(zip(self.images, self.labels)), bs=None)
        loaders = DataLoaders(loader, loader, device=self.device)
        self.learner = Learner(loaders, self.network, CrossEntropyLossFlat(), opt_func=SGD, lr=job.learning_rate)
        self.learner.create_opt()
        self.learner.dl, self.learner.n_iter = loader, len(self.images)
        self.learner(["before_fit", "before_epoch", "before_train"])

    def update(self, batch: int) -> Any:
        self.learner.one_batch(batch, (self.images[batch], self.labels[batch]))
        return self.learner.loss


class FastaiBackend(TorchBackend):
    def describe(self) -> dict[str, Any]:
        return {"version": fastai.__version__, "build": {}}

    def devices(self) -> list[dict[str, Any]]:
        picked = device_id(torch.device(default_device()))
        known = {device["id"]: device for device in super().devices()}
        # fastai picks MPS whenever torch is built with it, even where it is not available.
        known.setdefault(picked, {"id": picked, "kind": "metal", "available": False})
        return [{**known[name], "is_default": name == picked} for name in dict.fromkeys(("cpu", picked))]

    def trainer(self, device: str, job: Job) -> Trainer:
        return FastaiTrainer(device, job)


BACKEND = FastaiBackend()
