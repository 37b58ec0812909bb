"""Electrons and positrons to hadrons."""

from tagscan.data.samples import MIXED
from tagscan.sources.leptons import LeptonSource

_QUARKS = {"b": "5", "c": "4", "light": "1 2 3", MIXED: "1 2 3 4 5"}


class Annihilation(LeptonSource):
    """Quark pairs from a photon or a Z, with radiation from the beams."""

    flavours = ("b", "c", "light")
    reserved = ("23:on", "23:off")

    kind: str = "annihilation"

    @property
    def process_label(self) -> str:
        return "annihilation to hadrons"

    def process(self, flavour: str) -> list[str]:
        decays = ["23:onMode = off", f"23:onIfAny = {_QUARKS[flavour]}"]
        return ["WeakSingleBoson:ffbar2gmZ = on", *decays]
