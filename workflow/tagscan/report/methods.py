"""Compare ways of training, and kinds of tagger, by the mean over their replicas at nominal."""

from collections.abc import Iterator
from dataclasses import dataclass

from tagscan.evaluate.estimates import Ratio, mean_ratio
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.findings import Findings


@dataclass(frozen=True)
class Contrast:
    """One method against another."""

    subject: str
    series: Series
    reference: Series
    replicas: int  # that both have

    def ratios(self, findings: Findings, metric: str) -> dict[float | None, Ratio | None]:
        """At each working point; None where too few candidates survive in some replica."""
        measured = findings.points[NOMINAL].metrics
        return {
            at: mean_ratio(
                *(measured[Measure(s, metric, at)] for s in (self.series, self.reference))
            )
            for at in findings.working_points
        }


def contrasts(findings: Findings) -> Iterator[Contrast]:
    """Each pair of methods that the study compares."""
    for pair in findings.study.contrasts:
        one, other = (Series(NOMINAL, tagger, training, NOMINAL) for tagger, training in pair)
        subject = f"{findings.label(one)} against {findings.label(other)}"
        if one.tagger == other.tagger:
            subject = (
                f"{findings.tagger_label(one.tagger)}, {one.training} against {other.training}"
            )
        replicas = min(findings.study.whole_replicas_of(tagger) for tagger, _ in pair)
        yield Contrast(subject, one, other, replicas)


def replicated(findings: Findings) -> list[Contrast]:
    """The contrasts in which both methods have replicas."""
    return [contrast for contrast in contrasts(findings) if contrast.replicas]
