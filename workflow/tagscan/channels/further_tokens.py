"""What the detector's parts can add to the tokens of a channel that takes the tracks in a cone."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from tagscan.channels.base import Channel
from tagscan.data.traits import Traits
from tagscan.detector.settings import Detector
from tagscan.features.selections import IDENTIFICATION, NEUTRAL_COLUMNS, TOKEN_COLUMNS, TOKEN_TRUTH
from tagscan.fields import KeyFault, Several

if TYPE_CHECKING:
    from tagscan.features.jets import Features
    from tagscan.features.tracks import JetTracks

_PARTS = {
    "identification": ("cluster_counting", "timing"),
    "neutrals": ("photons", "neutral_hadrons"),
}


class ConeTraits(Traits):
    """A channel's traits, which on an instance of it include its `further_tokens`."""

    def __get__(self, channel: "ConeChannel | None", owner: type) -> Traits:
        return self.with_tokens(channel.further_tokens if channel else ())

    def with_tokens(self, further: Collection[str]) -> "ConeTraits":
        """The traits with these further columns and lists."""
        tokens = dict(self.tokens)
        tokens["tokens"] += IDENTIFICATION if "identification" in further else ()
        tokens |= {"neutrals": NEUTRAL_COLUMNS} if "neutrals" in further else {}
        return replace(self, tokens=tokens)


class ConeChannel(Channel):
    """Its tracks gain `identification` if the detector measures any; `neutrals` are on request."""

    further_tokens: Several[Literal["identification", "neutrals"]] = ()

    @classmethod
    def prepared(cls, given: dict[str, Any]) -> tuple[dict[str, Any], Traits]:
        further, detector = given.get("further_tokens"), given.get("detector")
        if further is None:
            parts = detector if isinstance(detector, dict) else {}
            measures = any(parts.get(key) is not None for key in _PARTS["identification"])
            further = ["identification"] if measures else []
        # A point has them from its study, so it keeps the inputs even if it lacks the parts.
        return given | {"further_tokens": further}, cls.model_validate(
            {"further_tokens": further}
        ).traits

    def parts_in(self, detector: Detector) -> tuple[str, ...]:
        asked = [key for name in self.further_tokens for key in _PARTS[name]]
        return tuple(dict.fromkeys([*self.parts, *(k for k in asked if k in detector.parts)]))

    def require_same_tokens(
        self, other: "ConeChannel", nominal: Detector, changed: Detector, lists: Collection[str]
    ) -> None:
        """Raise a KeyFault if a point, whose channel is `other`, has inputs that the taggers with
        these lists would never get."""
        if other.further_tokens != self.further_tokens:
            advice = "Give it in the study, with taggers of different `tokens`."
            raise KeyFault("further_tokens", f"cannot be scanned. {advice}")
        added = changed.parts.keys() - nominal.parts.keys() - {*self.parts_in(changed)}
        for part in sorted(added & {*_PARTS["identification"]}) if "tokens" in lists else ():
            raise KeyFault(
                f"detector.{part}",
                "no tagger would see it, since nominal lacks it. Give the study "
                f"`further_tokens: identification`, or this value `{part}: null`.",
            )

    def _tokens(self, found: "JetTracks") -> "Features":
        """All lists that a transformer can take."""
        from tagscan.features.identification import identification
        from tagscan.features.jets import tokens
        from tagscan.features.neutrals import neutrals_in_cones

        measured, further = found.measured, self.further_tokens
        more = identification(measured.tracks) if "identification" in further else {}
        lists = tokens(found, (*TOKEN_COLUMNS, *more, *TOKEN_TRUTH), more)
        if "neutrals" in further:
            lists["neutrals"] = neutrals_in_cones(measured, found.settings.loosest.cone)
        return lists

    def _idle_parts(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        """The parts that only its further tokens use, if those are idle."""
        idle: dict[str, str] = {}
        for name, taken in (("identification", "tokens"), ("neutrals", "neutrals")):
            if name in self.further_tokens and taken not in inputs:
                keys = [f"detector.{key}" for key in _PARTS[name] if key not in self.parts]
                idle |= dict.fromkeys(keys, f"no tagger takes the list `{taken}`")
        return idle
