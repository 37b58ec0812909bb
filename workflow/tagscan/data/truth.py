"""Where a track came from. Truth: for diagnosis and auxiliary targets, never a tagger's input."""

from enum import IntEnum

FLAVOURS = {"b": 5, "c": 4, "light": 0}
"""The labels of jets."""


class Origin(IntEnum):
    """Of several long-lived ancestors, the highest counts."""

    PROMPT = 0
    STRANGE = 1
    TAU = 2
    CHARM = 3
    BOTTOM = 4
    PILEUP = 5
    MATERIAL = 6
    FAKE = 7


class Fake(IntEnum):
    """Why a track that is no muon matches a segment in the muon chambers."""

    NONE = 0
    DECAY = 1
    PUNCH_THROUGH = 2
    MISASSOCIATION = 3


class Signature(IntEnum):
    """What a particle is to a B meson's decay."""

    OTHER = 0
    PRIMARY_LEPTON = 1
    SECONDARY_LEPTON = 2
    KAON = 3
    SLOW_PION = 4
    PRIMARY_PION = 5
    CHARM_PION = 6
    PROTON = 7
