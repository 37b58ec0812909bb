"""Training: AdamW on a cosine schedule, early stopping, and a checkpoint after every round."""

import logging
import math
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from tagscan import seeds
from tagscan.arrays import Array, Table
from tagscan.data.lists import flat
from tagscan.data.storage import Format, nest, read_arrays, unnest, write_arrays
from tagscan.errors import UserError
from tagscan.taggers.base import TrainingSet
from tagscan.taggers.transformer import Transformer
from tagscan.taggers.transformer.losses import auxiliary, cross_entropy
from tagscan.taggers.transformer.optimisers import Muon
from tagscan.taggers.transformer.tokens import Tokens, matrices

log = logging.getLogger(__name__)

CHECKPOINT = Format("checkpoint", 1)
_SCALING_SAMPLE = 30_000  # candidates
_ROUND = 500_000  # A longer epoch is validated and saved in rounds of about this many candidates.


def fit(settings: Transformer, training_set: TrainingSet) -> Table:
    """The weights of the best round, and the `history`: epochs, training and validation loss."""
    assert training_set.validation is not None
    torch.set_num_threads(settings.threads)
    training, held_out = Training(settings, training_set), training_set.validation.as_trained()
    if not len(held_out.target):
        raise UserError("no candidate of the validation sample is left to stop on")
    network = training.network
    validation = Tokens(settings, held_out.candidates, network, half=True)
    judged = (
        torch.from_numpy(held_out.target),
        torch.from_numpy(held_out.weight / held_out.weight.mean()),
    )
    rounds = math.ceil(len(training_set.target) / max(_ROUND, 3 * len(held_out.target)))
    best, history = network.arrays(), np.empty((0, 3))
    if training_set.checkpoint and training_set.checkpoint.exists():
        best, history = training.resume(training_set.checkpoint)
        log.info("resuming after %.3g epochs", history[-1, 0])
    log.info("%d weights, on %s", sum(p.numel() for p in network.parameters()), network.device)
    while (done := len(history)) < settings.epochs * rounds:
        if done and done - 1 - history[:, 2].argmin() >= settings.patience * rounds:
            log.info("stopping: no gain in %d epochs", settings.patience)
            break
        started = time.monotonic()
        taught = training.run(*divmod(done, rounds), rounds)
        speed = len(training_set.target) / rounds / (time.monotonic() - started)
        loss = float(cross_entropy(torch.from_numpy(network.logits(validation)), *judged))
        if not math.isfinite(loss):
            raise UserError("the loss is no longer finite. Lower learning_rate.")
        if loss < history[:, 2].min(initial=np.inf):
            best = network.arrays()
        history = np.vstack([history, ((done + 1) / rounds, taught, loss)])
        log.info("epoch %.3g: loss %.5f, on validation %.5f; %.0f a second", *history[-1], speed)
        if training_set.checkpoint:
            training.save(training_set.checkpoint, best, history)
    earlier = {"earlier_history": training_set.start["history"]} if training_set.start else {}
    return best | {"history": history} | earlier


class Training:
    """Each round draws from the seed and its own number alone, so a resumed fit ends the same."""

    def __init__(self, settings: Transformer, training_set: TrainingSet) -> None:
        torch.manual_seed(training_set.seed)
        self.settings, self.training_set = settings, training_set
        self.network = settings.network(
            1 if training_set.classes == 2 else training_set.classes, training=True
        )
        candidates = training_set.candidates
        if training_set.start:
            self.network.load(training_set.start)
        else:
            some = candidates[:: len(candidates) // _SCALING_SAMPLE + 1]
            for embedding, own in zip(
                self.network.embeddings, matrices(settings, some), strict=True
            ):
                embedding.fit_scaling(own)
        self.tokens = Tokens(settings, candidates, self.network, half=True)
        truth = training_set.auxiliary
        self.truth = {} if truth is None else {name: flat(truth[name]) for name in truth.fields}
        self.target = self.tokens.tensor(training_set.target)
        self.weight = self.tokens.tensor(
            (training_set.weight / training_set.weight.mean()).astype("f4")
        )
        hidden = self.network.hidden_matrices() if settings.optimiser == "muon" else []
        others = [own for own in self.network.parameters() if own not in set(hidden)]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, weight_decay=settings.weight_decay, fused=True),
            *([Muon(hidden, settings.weight_decay)] if hidden else ()),
        ]

    def run(self, epoch: int, part: int, parts: int) -> float:
        """One of the parts of an epoch. Returns the mean loss of the tag."""
        settings, seed, count = self.settings, self.training_set.seed, len(self.training_set.target)
        order = seeds.generator(seed, "epoch", epoch).permutation(count)
        rows = np.array_split(order, parts)[part]
        batches = np.array_split(rows, math.ceil(len(rows) / settings.batch_size))
        torch.manual_seed(seeds.integer(seed, "dropout", epoch, part, bits=63))
        self.network.train()
        total = torch.zeros((), device=self.network.device)
        for number, batch in enumerate(map(self.tokens.batch, batches)):
            progress = (epoch + (part + (number + 0.5) / len(batches)) / parts) / settings.epochs
            logits, encoded = self.network(batch)
            chosen = self.tokens.tensor(batch.rows)
            loss = cross_entropy(logits, self.target[chosen], self.weight[chosen])
            extra = auxiliary(settings, self.network, self.truth, self.tokens, batch, encoded)
            self.network.zero_grad()
            (loss + extra).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = learning_rate(settings, progress)
                optimiser.step()
            total += loss.detach()
        return float(total) / len(batches)

    def save(self, path: Path, best: Table, history: Array) -> None:
        """Write a checkpoint, whole or not at all."""
        arrays = self.network.arrays() | nest("best", best) | {"history": history}
        for kind, optimiser in enumerate(self.optimisers):
            for number, moments in optimiser.state_dict()["state"].items():
                own = {name: moment.cpu().numpy() for name, moment in moments.items()}
                arrays |= nest(f"optimiser{kind}/{number}", own)
        draft = path.with_suffix(".partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_arrays(draft, CHECKPOINT, {}, arrays)
        draft.replace(path)

    def resume(self, path: Path) -> tuple[Table, Array]:
        """Go on from a checkpoint, and return its best state and its history."""
        arrays = read_arrays(path, CHECKPOINT)[1]
        self.network.load(arrays)
        for kind, optimiser in enumerate(self.optimisers):
            moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
            for key, array in unnest(f"optimiser{kind}", arrays).items():
                number, _, name = key.partition("/")
                moments[int(number)][name] = torch.tensor(array)
            optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(moments)})
        return unnest("best", arrays), arrays["history"]


def learning_rate(settings: Transformer, progress: float) -> float:
    """A linear rise, then half a cosine down to `final_rate` of the peak."""
    if progress < settings.warm_up:
        return settings.learning_rate * progress / settings.warm_up
    cosine = (1 + math.cos(math.pi * (progress - settings.warm_up) / (1 - settings.warm_up))) / 2
    return settings.learning_rate * (settings.final_rate + (1 - settings.final_rate) * cosine)
