"""How a study's figures look, and what they say of it."""

from typing import Literal

from tagscan.fields import Settings, Text


class Figures(Settings):
    style: Literal["plain", "ATLAS", "CMS", "ALICE", "LHCb"] = "plain"
    experiment: Text = ""  # in bold, before "Simulation"
    status: Text = ""  # after it, such as "Work in progress"
    process: Text = ""  # in place of the source's own words
    selection: Text = ""  # in place of the channel's
    first: Literal["grid", "shifts", "comparisons", "curves"] = "grid"  # opens the report
