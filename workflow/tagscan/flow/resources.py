"""The cost of the jobs after reconstruction, from the size of their input."""

from tagscan.cost import Cost
from tagscan.evaluate.settings import CHUNK
from tagscan.taggers.base import Tagger
from tagscan.train.settings import TWO_STAGE, TrainParams

SUMMARY = Cost(30, 500)


def training(params: TrainParams) -> Cost:
    """The cost of all of a tagger's fits at one point."""
    jets = sum(sum(sample.jets.values()) for sample in params.samples.values())
    cuts = len(params.cascade.cuts) if params.cascade and TWO_STAGE & set(params.trainings) else 0
    fits = cuts + (params.trainings != ("pooled",)) + ("pooled" in params.trainings)
    seconds = fits * params.tagger.seconds_per_million(1 + len(params.shares)) * jets / 1e6
    megabytes = params.tagger.library_megabytes + jets * params.tagger.kilobytes_per_jet() / 1000
    return Cost(
        20 + min(seconds, params.tagger.longest_job),
        megabytes,
        params.tagger.cores,
        params.tagger.gpus,
    )


def reweighting(jets: int) -> Cost:
    """The cost of writing so many candidates again."""
    return Cost(2 + 2e-6 * jets, 300)


def scoring(jets: int, models: int, tagger: Tagger) -> Cost:
    """The cost of scoring so many candidates with so many models."""
    seconds = models * (2 + tagger.scoring_seconds_per_million()) * jets / 1e6
    return Cost(10 + seconds, tagger.library_megabytes + 50 + 10 * models)


def evaluation(jets: int, columns: int, resamples: int) -> Cost:
    """The cost of measuring so many columns of scores."""
    megabytes = 300 + (0.4 if jets <= CHUNK else 1) * resamples + 2e-4 * min(jets, CHUNK)
    return Cost(10 + columns * (0.1 + 5e-7 * jets), megabytes)


def figures(jets: int, points: int) -> Cost:
    """The cost of a study's figures."""
    return Cost(40 + points, 600 + 3e-5 * jets + 2 * points)
