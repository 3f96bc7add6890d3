"""avatar.engine.speech.network in PyTorch, and the conversion of its weights."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from avatar.engine.speech.features import BANDS
from avatar.engine.speech.network import CONTEXT_HOPS, OFFSETS, STEP_HOPS
from avatar.pose import VISEMES
from training.lipsync.corpus import PHONES

PHONE_OFFSETS = (-8, -5, -2)  # naming the phone too teaches more; that head is not shipped
_SIZE = 176
_TYPICAL_FEATURE = -6.0


def _conditioner() -> Tensor:
    """Shrinks what the inputs share (level, then the mean spectrum), so that detail stands out."""
    level = torch.eye(BANDS) - 0.9 / BANDS
    return torch.kron(torch.eye(CONTEXT_HOPS) - 0.5 / CONTEXT_HOPS, level) * 0.7


class Model(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.conditioner = _conditioner()
        self.dense = nn.Linear(CONTEXT_HOPS * BANDS, _SIZE)
        self.lstms = nn.ModuleList(nn.LSTM(_SIZE, _SIZE) for _ in range(2))
        self.heads = nn.Linear(_SIZE, len(OFFSETS) * len(VISEMES))
        self.phones = nn.Linear(_SIZE, len(PHONE_OFFSETS) * len(PHONES))
        self.dropout = dropout

    def blank(self, streams: int) -> Tensor:
        return torch.zeros(len(self.lstms), 2, 1, streams, _SIZE)

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`features` is (hops, streams, BANDS), led by the hops that step one looks back on."""
        context = features.unfold(0, CONTEXT_HOPS, STEP_HOPS).transpose(2, 3).flatten(2)
        with torch.autocast("cpu", enabled=False):
            conditioned = (context - _TYPICAL_FEATURE) @ self.conditioner
        x, states = self.dense(conditioned).relu(), []
        for lstm, (hidden, cell) in zip(self.lstms, state.to(x.dtype), strict=True):
            x, after = lstm(x, (hidden, cell))
            x = self._dropped(x)
            states.append(torch.stack(after).detach().float())
        visemes = self.heads(x).unflatten(2, (len(OFFSETS), -1))
        phones = self.phones(x).unflatten(2, (len(PHONE_OFFSETS), -1))
        return visemes.float(), phones.float(), torch.stack(states)

    def _dropped(self, x: Tensor) -> Tensor:
        """One mask for a whole chunk, which costs far less than one for each step."""
        return x * nn.functional.dropout(torch.ones_like(x[0]), self.dropout, self.training)

    @torch.no_grad()
    def export(self, path: Path) -> None:
        dense = self.conditioner @ self.dense.weight.T
        matrices = {
            "dense": torch.vstack([dense, self.dense.bias - _TYPICAL_FEATURE * dense.sum(0)]),
            "heads": torch.vstack([self.heads.weight.T, self.heads.bias]),
        }
        for name, lstm in zip(("lower", "upper"), self.lstms, strict=True):
            bias = lstm.bias_ih_l0 + lstm.bias_hh_l0
            stacked = torch.vstack([lstm.weight_ih_l0.T, lstm.weight_hh_l0.T, bias])
            input_gate, forget_gate, cell_gate, output_gate = stacked.chunk(4, dim=1)
            matrices[name] = torch.hstack(
                [input_gate / 2, forget_gate / 2, output_gate / 2, cell_gate]
            )
        # The dense layer sums large inputs that nearly cancel, so it keeps its full precision.
        small = {name: m if name == "dense" else m.half() for name, m in matrices.items()}
        np.savez(path, **{name: matrix.numpy() for name, matrix in small.items()})

    @torch.no_grad()
    def restore(self, path: Path) -> None:
        """The reverse of `export`. The phone head starts anew."""
        with np.load(path) as file:
            matrices = {name: torch.from_numpy(file[name]).float() for name in file}
        dense, heads = matrices["dense"], matrices["heads"]
        self.dense.weight.copy_(torch.linalg.solve(self.conditioner, dense[:-1]).T)
        self.dense.bias.copy_(dense[-1] + _TYPICAL_FEATURE * dense[:-1].sum(0))
        self.heads.weight.copy_(heads[:-1].T)
        self.heads.bias.copy_(heads[-1])
        for name, lstm in zip(("lower", "upper"), self.lstms, strict=True):
            input_gate, forget_gate, output_gate, cell_gate = matrices[name].chunk(4, dim=1)
            stacked = torch.hstack([input_gate * 2, forget_gate * 2, cell_gate, output_gate * 2])
            lstm.weight_ih_l0.copy_(stacked[:_SIZE].T)
            lstm.weight_hh_l0.copy_(stacked[_SIZE:-1].T)
            lstm.bias_ih_l0.copy_(stacked[-1])
            lstm.bias_hh_l0.zero_()
