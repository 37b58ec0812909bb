"""What `modelling` can change. The defaults leave the events as they were made."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tagscan.fields import Number, Settings

NODES = {
    "b_fragmentation": (-0.2, 0, 0.2),
    "c_fragmentation": (-0.6, 0, 0.6),
    "fsr_scale": (0.5, 1, 2),
    "isr_scale": (0.5, 1, 2),
}
"""The settings whose weights only the generator can give, and the values at which it does."""

_Lifetime = Annotated[Number, Field(ge=0.5, le=1.5)]  # Towards 2 the weights' variance diverges.
_Share = Annotated[Number, Field(ge=0, le=3)]
_Multiplicity = Annotated[Number, Field(ge=-1, le=1)]
_Scale = Annotated[Number, Field(ge=0.5, le=2)]


def _as_name(given: Any) -> Any:
    """LHE files often number their weights."""
    return str(given) if isinstance(given, int) else given


class BottomSpecies(Settings):
    """Factors on the shares of b hadrons. The species that keep 1 make up the difference."""

    B0: _Share = 1
    Bplus: _Share = 1
    Bs: _Share = 1
    baryons: _Share = 1


class CharmSpecies(Settings):
    """Likewise for the c hadrons that come from no b hadron."""

    D0: _Share = 1
    Dplus: _Share = 1
    Ds: _Share = 1
    baryons: _Share = 1


class Modelling(Settings):
    """Factors, except for fragmentation and multiplicity, which are added to."""

    b_lifetime: _Lifetime = 1
    c_lifetime: _Lifetime = 1
    b_fragmentation: Annotated[Number, Field(ge=-0.2, le=0.2)] = 0  # added to Bowler's r_b
    c_fragmentation: Annotated[Number, Field(ge=-0.6, le=0.6)] = 0
    b_species: BottomSpecies = BottomSpecies()
    c_species: CharmSpecies = CharmSpecies()
    b_multiplicity: _Multiplicity = 0  # added to the mean number of charged decay products
    c_multiplicity: _Multiplicity = 0
    splitting_bb: _Share = 1
    splitting_cc: _Share = 1
    kaon_rate: Annotated[Number, Field(ge=0, le=2)] = 1
    lambda_rate: Annotated[Number, Field(ge=0, le=1.5)] = 1
    fsr_scale: _Scale = 1
    isr_scale: _Scale = 1
    weight: Annotated[str, BeforeValidator(_as_name)] | None = None

    @property
    def changed(self) -> list[str]:
        """The keys that are not at their default."""
        return [key for key, value in self if value != type(self).model_fields[key].default]

    @property
    def needs_history(self) -> bool:
        """Whether its weights come from more than a name."""
        return bool(set(self.changed) - {"weight"})


def keys_in(paths: Iterable[str]) -> set[str]:
    """The keys of Modelling that these dotted paths of a study lead to."""
    return {path.split(".")[1] for path in paths if path.startswith("modelling.")}
