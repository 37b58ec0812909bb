"""The channels, as the stages after reconstruction see them."""

from dataclasses import dataclass, field
from typing import Literal

from tagscan.generate.origins import Fake, Origin
from tagscan.generate.settings import LABELS
from tagscan.reconstruct.ee import features as ee
from tagscan.reconstruct.settings import FEATURE_SETS, TOKEN_COLUMNS

Metric = Literal["rejection", "purity", "effective_efficiency"]


@dataclass(frozen=True)
class Channel:
    noun: str  # for one candidate
    labels: dict[str, int]  # by the name of the class
    metric: Metric
    feature_sets: dict[str, tuple[str, ...]]  # The first is the default.
    own_token: tuple[str, ...]  # by default, the features in the token of the candidate itself
    tokens: dict[str, tuple[str, ...]] = field(default_factory=dict)  # lists, and their columns
    causes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of mistags, by `cause`

    @property
    def names(self) -> dict[int, str]:
        return {label: name for name, label in self.labels.items()}

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(f for names in self.feature_sets.values() for f in names))


REAL_HEAVY_FLAVOUR = "real heavy flavour"
_DISPLACEMENTS: dict[str, tuple[int, ...]] = {
    REAL_HEAVY_FLAVOUR: (Origin.BOTTOM, Origin.CHARM),
    "V0 or other decay": (Origin.STRANGE, Origin.TAU),
    "pile-up": (Origin.PILEUP,),
    "material or fake": (Origin.MATERIAL, Origin.FAKE),
    "resolution": (Origin.PROMPT,),
}

CHANNELS = {
    "jets": Channel(
        noun="jet",
        labels=LABELS,
        metric="rejection",
        feature_sets=FEATURE_SETS,
        own_token=("pt", "eta"),
        tokens={"tokens": TOKEN_COLUMNS},
        causes=_DISPLACEMENTS,
    ),
    "hemispheres": Channel(
        noun="hemisphere",
        labels=LABELS,
        metric="purity",
        feature_sets={
            "all": (*ee.SHAPES, *ee.LIFETIME),
            "shapes": ee.SHAPES,
            "lifetime": ee.LIFETIME,
        },
        own_token=ee.SHAPES,
        tokens={"tokens": tuple(c for c in TOKEN_COLUMNS if c not in ("electron", "muon"))},
        causes={name: codes for name, codes in _DISPLACEMENTS.items() if name != "pile-up"},
    ),
    "muons": Channel(
        noun="candidate",
        labels={"muon": 13, "fake": 0},
        metric="purity",
        feature_sets={"all": ee.MUON},
        own_token=ee.MUON,
        causes={
            "decay in flight": (Fake.DECAY,),
            "punch-through": (Fake.PUNCH_THROUGH,),
            "mis-association": (Fake.MISASSOCIATION,),
        },
    ),
    "b_mesons": Channel(
        noun="meson",
        labels={"B0": 511, "B0bar": -511},
        metric="effective_efficiency",
        feature_sets={"categories": (*ee.CATEGORIES, *ee.GLOBAL), "global": ee.GLOBAL},
        own_token=ee.GLOBAL,
        tokens={"tracks": ee.TRACK, "photons": ee.PHOTON},
    ),
}
