"""An estimator that holds PyTorch's tensors, as plain objects that can be stored, and back."""

import copy
import io
import pickle
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

_MARK = "stands for"


def without_tensors(estimator: Any) -> Any:
    """A copy with a mapping for each tensor and device. Optimisers are dropped: it is trained."""
    import torch

    def stand_in(item: Any) -> Any:
        if isinstance(item, torch.Tensor):
            kind = "parameter" if isinstance(item, torch.nn.Parameter) else "tensor"
            return {_MARK: kind, "values": item.detach().cpu().numpy()}
        if isinstance(item, torch.device):
            return {_MARK: "device"}
        training = torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler, torch.Generator
        return {_MARK: "nothing"} if isinstance(item, training) else None

    return copy.deepcopy(estimator, _parts(estimator, stand_in))


def with_tensors(stored: Any) -> Any:
    """The estimator again, on the CPU."""
    import torch

    def original(item: Any) -> Any:
        if type(item) is not dict or _MARK not in item or item[_MARK] == "nothing":
            return None
        if item[_MARK] == "device":
            return torch.device("cpu")
        tensor = torch.tensor(item["values"])
        return torch.nn.Parameter(tensor, False) if item[_MARK] == "parameter" else tensor

    return copy.deepcopy(stored, _parts(stored, original))


def holds_tensors(estimator: Any) -> bool:
    """Whether any part of it is one of PyTorch's tensors."""
    torch = sys.modules.get("torch")
    return bool(torch and _parts(estimator, lambda item: isinstance(item, torch.Tensor) or None))


def _parts(whole: Any, other: Callable[[Any], Any]) -> dict[int, Any]:
    """By their `id`, `other` of each part of an object for which that is not None."""
    found: dict[int, Any] = {}

    class Walk(pickle.Pickler):
        """Only pickle's way through all parts of an object is used, and nothing that it writes."""

        def persistent_id(self, item: Any) -> int | None:
            if (new := other(item)) is not None:
                found.setdefault(id(item), new)
            return 0 if new is not None or isinstance(item, FunctionType | type) else None

    Walk(io.BytesIO()).dump(whole)
    return found
