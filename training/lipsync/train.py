"""Step two: train on the bank for a given time, and write the weights."""

import pickle
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor

from avatar.engine.speech.features import BANDS, compress
from avatar.engine.speech.network import CONTEXT_HOPS, OFFSETS, STEP_HOPS
from avatar.pose import VISEMES
from training.lipsync.model import PHONE_OFFSETS, Model
from training.lipsync.scenes import Bank, stream

_STREAMS = 64
_PAST = -OFFSETS[0]
_LOOK_BACK = CONTEXT_HOPS - STEP_HOPS
_SHOWN = -5
_SILENCE = float(compress(np.zeros(1, np.float32))[0])
_OFFSET_WEIGHTS = torch.tensor([1 / (1 + abs(offset - _SHOWN) / 3) for offset in OFFSETS])
# A missed closure is the error that viewers see first.
_VISEME_WEIGHTS = torch.tensor([{"PP": 2.0, "FF": 1.3}.get(name, 1.0) for name in VISEMES])
_UNKNOWN = -1


def _batches(bank: Bank) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Features and labels, time first and led by the end of the last chunk; and fresh streams."""
    streams = [stream(bank, rng) for rng in np.random.default_rng().spawn(_STREAMS)]
    features = torch.zeros(_LOOK_BACK, _STREAMS, BANDS)
    labels = torch.zeros(_PAST, _STREAMS, 2, dtype=torch.long)
    while True:
        new_features, new_labels, afresh = zip(*map(next, streams), strict=True)
        fresh = torch.tensor(afresh)
        features = torch.cat([features[-_LOOK_BACK:], torch.from_numpy(np.stack(new_features, 1))])
        labels = torch.cat([labels[-_PAST:], torch.from_numpy(np.stack(new_labels, 1))])
        features[:_LOOK_BACK, fresh], labels[:_PAST, fresh] = _SILENCE, 0
        yield features, labels, fresh


def _loss(logits: Tensor, labels: Tensor, offsets: Sequence[int], weights: Tensor) -> Tensor:
    """Cross-entropy, weighted by offset and class. Forecasts past the chunk's end count nothing."""
    newest = _PAST + STEP_HOPS * torch.arange(1, len(logits) + 1) - 1
    padded = torch.nn.functional.pad(labels, (0, 0, 0, OFFSETS[-1]), value=_UNKNOWN)
    target = padded[newest[:, None] + torch.tensor(offsets)].transpose(1, 2)
    weight = weights[torch.arange(len(offsets)), target] * (target != _UNKNOWN)
    # Classes before streams: a softmax along a short last axis is several times slower.
    surprise = logits.permute(0, 2, 3, 1).contiguous().log_softmax(2)
    picked = surprise.gather(2, target.clamp(0).transpose(1, 2)[:, :, None])[:, :, 0]
    return -(picked.transpose(1, 2) * weight).sum() / weight.sum()


@torch.no_grad()
def _accuracy(model: Model, clips: list[tuple[np.ndarray, np.ndarray]]) -> float:
    right = []
    for spectrum, labels in clips:
        features = torch.from_numpy(compress(np.exp(spectrum, dtype=np.float32) * 0.003))
        logits = model(features[:, None], model.blank(1))[0][:, 0, OFFSETS.index(_SHOWN)]
        truth = labels[(np.arange(len(logits)) * STEP_HOPS + CONTEXT_HOPS - 1 + _SHOWN).clip(0), 0]
        right.append((logits.argmax(1).numpy() == truth)[truth > 0])
    return float(np.concatenate(right).mean())


@click.command()
@click.option("--cache", type=Path, required=True, help="The folder that `prepare` filled.")
@click.option("--minutes", default=55.0, show_default=True, help="How long to train for.")
@click.option("--start", type=Path, help="Weights to go on from.")
@click.option("--rate", default=4e-3, show_default=True, help="The highest learning rate.")
@click.option("-o", "--output", type=Path, required=True, help="The .npz file to write.")
def main(cache: Path, minutes: float, start: Path | None, rate: float, output: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    bank: Bank = pickle.loads((cache / "bank.pickle").read_bytes())
    model = Model(dropout=0.12)
    if start:
        model.restore(start)
    matrices = [p for p in (model.dense.weight, *model.lstms.parameters()) if p.ndim == 2]
    others = [p for p in model.parameters() if all(p is not m for m in matrices)]
    optimisers = (
        torch.optim.Muon(matrices, weight_decay=0.06, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0.01, fused=True),
    )
    viseme_weights = torch.outer(_OFFSET_WEIGHTS, _VISEME_WEIGHTS)
    phone_weights = torch.ones(model.phones.out_features).view(len(PHONE_OFFSETS), -1)
    state, began, reports, losses = model.blank(_STREAMS), time.monotonic(), 1, []
    for step, (features, labels, fresh) in enumerate(_batches(bank), 1):
        progress = (time.monotonic() - began) / 60 / minutes
        state[..., fresh, :] = 0
        with torch.autocast("cpu", torch.bfloat16):
            visemes, phones, state = model(features, state)
        loss = _loss(visemes, labels[..., 0], OFFSETS, viseme_weights)
        losses.append(loss.item())
        (loss + 0.4 * _loss(phones, labels[..., 1], PHONE_OFFSETS, phone_weights)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / 50, max(1 - progress, 0.005))
            optimiser.step()
            optimiser.zero_grad()
        if progress >= reports / 10:
            model.eval().export(output)
            held_out = {k: round(_accuracy(model, bank[k]), 3) for k in bank if "held_out" in k}
            click.echo(f"step {step}: loss {np.mean(losses):.3f}, accuracy {held_out}")
            model.train()
            reports, losses = reports + 1, []
            if progress >= 1:
                return


if __name__ == "__main__":
    main()
