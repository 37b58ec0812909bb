"""Choose the processor that a transformer runs on."""

import fcntl
import logging
import os
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import torch

from tagscan.errors import UserError

log = logging.getLogger(__name__)


def chosen(wanted: str, training: bool) -> torch.device:
    """A GPU that works, or else the CPU. Training refuses to miss a GPU that was asked for."""
    if wanted == "cpu":
        return torch.device("cpu")
    device, reason = _gpu(wanted)
    if device is None and training and wanted != "auto":
        raise UserError(f"device: {wanted} cannot be used: {reason}. Set it to auto.")
    return device or torch.device("cpu")


@cache
def _gpu(wanted: str) -> tuple[torch.device | None, str]:
    """One for the life of this process; or none, and why."""
    usable, reason = [], "PyTorch sees no such GPU"
    for index in range(torch.cuda.device_count()):
        if wanted not in ("auto", "cuda", f"cuda:{index}"):
            continue
        if fault := _fault_of(index):
            log.warning("%s", reason := f"this build of PyTorch cannot use GPU {index}: {fault}")
        else:
            usable.append(index)
    return (torch.device("cuda", _least_busy(usable)), "") if usable else (None, reason)


def _fault_of(index: int) -> str | None:
    """A build that lacks kernels for a GPU still lists it; only a calculation shows that."""
    try:
        ones = torch.ones(2, 2, device=torch.device("cuda", index))
        float((ones @ ones).sum())
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0]
    return None


def _least_busy(indices: list[int]) -> int:
    """Take the first free seat, going round the GPUs. The lock on it ends with the process."""
    folder = Path(tempfile.gettempdir(), f"tagscan-gpus-{os.getuid()}")
    folder.mkdir(exist_ok=True)
    for seat in count():
        for index in indices:
            lock = os.open(folder / f"{index}.{seat}", os.O_CREAT | os.O_RDWR, 0o600)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(lock)
            else:
                return index
    raise AssertionError("some seat is free")
