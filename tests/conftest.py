import os
from functools import cache

import pytest
from hypothesis import settings

from support import Project
from tagscan.data.events import read_events
from tagscan.data.samples import MIXED
from tagscan.generate.shards import generate_shard
from tagscan.sources import SOURCES
from tagscan.sources.base import Keep
from tagscan.sources.pileup import MinimumBias

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one process."""
    for item in items:
        folder = item.path.parent.name
        group = item.path.stem if folder == "workflow" else folder
        group = "finished" if "finished" in item.fixturenames else group
        item.add_marker(pytest.mark.xdist_group(group))


def generated(folder, source, flavour, seed=1, role="test", index=0):
    path = folder / "events.root"
    generate_shard(source, source.shard(role, flavour, index), seed, path)
    return read_events(path)


@pytest.fixture(scope="session")
def make_shard(tmp_path_factory):
    """The events of a shard of proton collisions: WH, unless a card or files are given."""

    def make(flavour="b", seed=1, role="test", index=0, **source):
        kind = next((kind for kind in ("card", "files") if kind in source), "higgs")
        size = {} if kind == "files" else {"jets_per_shard": 2000}
        source = SOURCES.validate({"kind": kind} | size | source)
        return generated(tmp_path_factory.mktemp("shard"), source, flavour, seed, role, index)

    return make


@pytest.fixture(scope="session")
def b_shard(make_shard):
    return make_shard("b")


@pytest.fixture(scope="session")
def light_shard(make_shard):
    return make_shard("light")


@pytest.fixture(scope="session")
def pool(tmp_path_factory):
    source = MinimumBias(energy=14000, keep=Keep(photons=False), events=400)
    return generated(tmp_path_factory.mktemp("pool"), source, MIXED)


@pytest.fixture(scope="session")
def make_events(tmp_path_factory):
    """The events of a shard from electrons and positrons."""

    @cache
    def make(flavour, events, **settings):
        kind = "upsilon" if flavour.startswith("B0") else "annihilation"
        source = SOURCES[kind](events_per_shard=events, **settings)
        return generated(tmp_path_factory.mktemp("events"), source, flavour)

    return make


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The study `tiny`, run once, in a folder with an awkward name. Tests must not change it."""
    project = Project.create(tmp_path_factory.mktemp("finished") / "études de b")
    project.output = project.run("tiny").stdout
    return project


@pytest.fixture
def project(finished, tmp_path):
    """A copy of that, without Snakemake's own records."""
    return finished.copy(tmp_path / "a copy")


@pytest.fixture
def empty(tmp_path):
    return Project.create(tmp_path / "empty")
