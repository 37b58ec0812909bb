"""What some taggers take, and the reconstruction that gives them just that."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tagscan.fingerprints import digest
from tagscan.pipeline import Pipeline
from tagscan.taggers.base import Tagger

if TYPE_CHECKING:
    from tagscan.study.schema import Study


@dataclass(frozen=True)
class Inputs:
    """Features, and the columns of lists."""

    features: tuple[str, ...]
    lists: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, taggers: Iterable[Tagger]) -> "Inputs":
        """All that any of these taggers takes."""
        features, lists = set[str](), dict[str, set[str]]()
        for tagger in taggers:
            features.update(tagger.features)
            for name, columns in tagger.lists.items():
                lists.setdefault(name, set()).update(columns)
        return cls(tuple(sorted(features)), {n: tuple(sorted(lists[n])) for n in sorted(lists)})

    def extras(self, study: "Study") -> tuple[str, ...]:
        """Names for their optional work. The last stands for a user's features or columns."""
        names = sorted(study.channel.extras({*self.features, *self.lists}))
        own = [name for name in self.features if name in study.features]
        if not study.source.has_events:
            return *names, f"own{digest(self.features, self.lists)[:8]}"
        return (*names, f"own{digest(own)[:8]}") if own else tuple(names)

    def from_source(self, study: "Study") -> "Inputs":
        """With what a user's features need, in their place."""
        own = [study.features[name] for name in self.features if name in study.features]
        needs, tokens = {name for feature in own for name in feature.needs}, study.traits.tokens
        features = {*self.features} - study.features.keys() | needs - tokens.keys()
        lists = self.lists | {name: tokens[name] for name in sorted(needs & tokens.keys())}
        return Inputs(tuple(sorted(features)), lists)

    def pipeline(self, study: "Study") -> Pipeline:
        """The study's pipeline, as it makes these."""
        plain, needed = study.pipeline, self.from_source(study)
        channel, source = plain.channel.taking(plain.source, needed.features, needed.lists)
        own = {name: study.features[name] for name in self.features if name in study.features}
        return plain.model_copy(update={"channel": channel, "source": source, "features": own})
