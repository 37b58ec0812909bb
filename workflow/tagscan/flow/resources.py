"""The cost of the jobs after reconstruction, from the size of their input."""

from tagscan.cost import Cost
from tagscan.data.samples import ROLES
from tagscan.evaluate.settings import CHUNK
from tagscan.taggers.base import Tagger
from tagscan.train.settings import TWO_STAGE, TrainParams

SUMMARY = Cost(0.4, 500, disk=0.5)


def training(params: TrainParams) -> Cost:
    """The cost of all of a tagger's fits at one point."""
    jets = sum(sum(sample.jets.values()) for sample in params.samples.values())
    cuts = len(params.cascade.cuts) if params.cascade and TWO_STAGE & set(params.trainings) else 0
    a, c = (sum(own.jets.values()) if (own := params.samples.get(r)) else 0 for r in ROLES[:2])
    # A cascade's cut leaves about half of C.
    fitted = (
        a * (params.trainings != ("pooled",))
        + cuts * c / 2
        + (a + c) * ("pooled" in params.trainings)
    )
    seconds = params.tagger.seconds_per_million(1 + len(params.shares)) * fitted / 1e6
    megabytes = params.tagger.library_megabytes + jets * params.tagger.kilobytes_per_jet() / 1000
    return Cost(
        _start(params.tagger) + 1.5e-6 * jets + min(seconds, params.tagger.longest_job),
        megabytes,
        params.tagger.cores,
        params.tagger.gpus,
    )


def _start(tagger: Tagger) -> float:
    """The seconds that a local job takes to start. PyTorch alone is loaded anew in each."""
    return 3 if "torch" in tagger.libraries else 0.3 if tagger.libraries else 0.1


def reweighting(jets: int) -> Cost:
    """The cost of writing so many candidates again."""
    return Cost(0.2 + 2e-6 * jets, 300, disk=6e-5 * jets)


def scoring(jets: int, models: int, tagger: Tagger) -> Cost:
    """The cost of scoring so many candidates with so many models."""
    seconds = models * (0.3 + tagger.scoring_seconds_per_million()) * jets / 1e6
    megabytes, disk = tagger.library_megabytes + 50 + 10 * models, 1e-5 * jets * models
    return Cost(_start(tagger) / 2 + seconds, megabytes, disk=disk)


def evaluation(jets: int, columns: int, resamples: int) -> Cost:
    """The cost of measuring so many columns of scores."""
    megabytes = 300 + (0.4 if jets <= CHUNK else 1) * resamples + 2e-4 * min(jets, CHUNK)
    return Cost(0.35 + columns * (0.015 + 1.5e-7 * jets), megabytes, disk=0.05 * columns)


def figures(jets: int, points: int) -> Cost:
    """The cost of a study's figures."""
    return Cost(6 + 0.4 * points, 600 + 3e-5 * jets + 2 * points, disk=8)
