"""python -m training.decider.train [--epochs N] [--seed N] [-o FOLDER]"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch.nn import functional

from avatar.deciders.encoder import Encoder
from avatar.deciders.smoother import SMILES
from avatar.resources import asset
from avatar.vocabulary import Vocabulary
from training.decider.corpus import DATA, read_lines, score
from training.decider.examples import Example, epoch
from training.decider.export import export
from training.decider.network import Network

_BUILT_IN = Vocabulary.load()
LABELS = {
    "expression": list(_BUILT_IN.expressions),
    "intensity": list(_BUILT_IN.intensities),
    "gesture": list(_BUILT_IN.gestures),
    "age": ["fresh", "stale"],
}
_SMILES = [LABELS["expression"].index(name) for name in SMILES]
_LOSS_WEIGHTS = {"expression": 1.0, "intensity": 0.2, "gesture": 0.2, "age": 0.3}
_SMOOTHING = 0.03
_SMILE_PENALTY = 1.0  # a smile at bad news is the worst mistake, so it costs extra
_BATCH = 32
_RATES = (2e-3, 5e-3)  # adapter, heads

Batch = Sequence[tuple[list[int], Example]]


def _batches(encoder: Encoder, examples: Iterable[Example], rng: random.Random) -> list[Batch]:
    """Lines of equal length, so that none needs padding."""
    by_length = defaultdict(list)
    for example in examples:
        tokens = encoder.tokens(example.direction, example.text)
        by_length[len(tokens)].append((tokens, example))
    batches: list[Batch] = []
    for rows in by_length.values():
        rng.shuffle(rows)
        count = -(-len(rows) // _BATCH)
        batches += [rows[start::count] for start in range(count)]
    rng.shuffle(batches)
    return batches


def _targets(example: Example) -> dict[str, list[float]]:
    line = example.line
    right = {
        "expression": (line.expressions[0], *line.expressions),
        "intensity": (line.intensity,),
        "gesture": (line.gesture,),
        "age": (example.age,),
    }
    return {q: [names.count(name) / len(names) for name in LABELS[q]] for q, names in right.items()}


def _loss(network: Network, batch: Batch) -> torch.Tensor:
    logits = network(torch.tensor([tokens for tokens, _ in batch]))
    targets = [_targets(example) for _, example in batch]
    losses = [
        weight
        * functional.cross_entropy(
            logits[question],
            torch.tensor([target[question] for target in targets]),
            label_smoothing=_SMOOTHING,
            reduction="sum",
        )
        for question, weight in _LOSS_WEIGHTS.items()
    ]
    bad_news = torch.tensor([example.line.is_bad_news for _, example in batch])
    smiling = logits["expression"].softmax(1)[bad_news][:, _SMILES].sum(1)
    losses.append(-_SMILE_PENALTY * torch.log1p(-0.99 * smiling).sum())
    return torch.stack(losses).sum() / _BATCH


@torch.no_grad()
def _evaluate(network: Network, encoder: Encoder) -> dict[str, float]:
    network.eval()
    examples = [Example(line.speaker, line.text, line) for line in read_lines(DATA / "dev.txt")]
    lines, answers = [], []
    for batch in _batches(encoder, examples, random.Random(0)):
        logits = network(torch.tensor([tokens for tokens, _ in batch]))["expression"]
        lines += [example.line for _, example in batch]
        answers += [LABELS["expression"][index] for index in logits.argmax(1)]
    return {name: round(share, 3) for name, share in score(lines, answers).items()}


def train(epochs: int, seed: int, folder: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)  # every run starts alike, so that runs can be averaged
    rng = random.Random(seed)
    encoder = Encoder()
    network = Network(encoder, LABELS)
    lines = read_lines(*sorted((DATA / "train").glob("*.txt")))
    plan = [_batches(encoder, epoch(lines, rng), rng) for _ in range(epochs)]
    groups = [{"params": part.parameters()} for part in (network.adapters, network.heads)]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        list(_RATES),
        total_steps=sum(map(len, plan)),
        pct_start=0.1,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    for number, batches in enumerate(plan, 1):
        network.train()
        for batch in batches:
            optimiser.zero_grad()
            _loss(network, batch).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
        print(number, f"{time.process_time():.0f} s", _evaluate(network, encoder), flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    export(network, LABELS, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, default=asset("decider"))
    arguments = parser.parse_args()
    train(arguments.epochs, arguments.seed, arguments.output)
