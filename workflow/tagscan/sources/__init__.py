"""Sources make events. Their files are light: Pythia is loaded only where it is needed."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from tagscan.registry import Registry
from tagscan.sources.base import Source

SOURCES = Registry(
    Source,  # type: ignore[type-abstract]
    "kind",
    {
        "higgs": "tagscan.sources.higgs.Higgs",
        "card": "tagscan.sources.card.Card",
        "files": "tagscan.sources.files.Files",
        "table": "tagscan.sources.table.Table",
        "annihilation": "tagscan.sources.annihilation.Annihilation",
        "zh": "tagscan.sources.zh.ZH",
        "lepton_card": "tagscan.sources.lepton_card.LeptonCard",
        "upsilon": "tagscan.sources.upsilon.Upsilon",
        "pileup": "tagscan.sources.pileup.MinimumBias",
    },
)
AnySource = Annotated[SerializeAsAny[Source], BeforeValidator(SOURCES.validate)]
