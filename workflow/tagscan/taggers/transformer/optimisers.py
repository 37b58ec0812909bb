"""The steps of a training: Muon for the hidden layers' matrices, and AdamW for all else."""

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATION = (3.4445, -4.7750, 2.0315)  # of Newton and Schulz, from Jordan et al. (2024)
_STEP = 0.4  # the rms step of a weight over the learning rate, which AdamW shares


class Muon(torch.optim.Optimizer):
    """Momentum with all its singular values set to about 1 (Liu et al., arXiv:2502.16982).

    PyTorch's own works in bfloat16, which on most CPUs takes a third of a small network's time.
    """

    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Move every matrix once."""
        (group,) = self.param_groups
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            wide = (matrix, ahead) if len(matrix) <= matrix.shape[1] else (matrix.T, ahead.T)
            by_shape.setdefault(wide[0].shape, []).append(wide)
        for shape, own in by_shape.items():
            steps = orthogonalised(torch.stack([ahead for _, ahead in own]))
            for (matrix, _), step in zip(own, steps, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(step, alpha=group["lr"] * _STEP * shape[1] ** 0.5)


def orthogonalised(matrices: Tensor) -> Tensor:
    """[matrix, row, column], no higher than wide, with singular values between 0.6 and 1.2."""
    a, b, c = _ITERATION
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        square = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x
