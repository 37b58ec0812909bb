"""Channels make candidates. Their files are light: the arrays are loaded only where one runs."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from tagscan.channels.base import Channel
from tagscan.registry import Registry

CHANNELS = Registry(
    Channel,  # type: ignore[type-abstract]
    "channel",
    {
        "jets": "tagscan.channels.jets.Jets",
        "durham": "tagscan.channels.durham.Durham",
        "hemispheres": "tagscan.channels.hemispheres.Hemispheres",
        "muons": "tagscan.channels.muons.Muons",
        "b_mesons": "tagscan.channels.b_mesons.BMesons",
        "table": "tagscan.channels.table.Table",
    },
)
AnyChannel = Annotated[SerializeAsAny[Channel], BeforeValidator(CHANNELS.validate)]
