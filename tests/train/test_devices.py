"""The choice of a GPU, on mocked ones."""

import tempfile

import pytest
import torch

from tagscan.errors import UserError
from tagscan.taggers.transformer import devices


@pytest.fixture
def gpus(monkeypatch, tmp_path):
    """Three GPUs. This build of PyTorch has no kernels for the first."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(devices, "_fault_of", lambda index: None if index else "no kernel image")
    yield
    devices._gpu.cache_clear()


def next_job(wanted, training=True):
    devices._gpu.cache_clear()
    return str(devices.chosen(wanted, training))


def test_jobs_go_round_the_gpus_that_work(gpus):
    assert [next_job("auto") for _ in range(4)] == ["cuda:1", "cuda:2", "cuda:1", "cuda:2"]
    assert (next_job("cuda:2"), next_job("cpu")) == ("cuda:2", "cpu")


def test_a_gpu_that_was_asked_for_is_required_only_in_training(gpus):
    with pytest.raises(UserError, match="cannot use GPU 0: no kernel image"):
        next_job("cuda:0")
    assert next_job("cuda:0", training=False) == "cpu"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_that_is_listed_but_fails_leaves_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert next_job("auto") == "cpu"
