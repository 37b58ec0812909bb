"""Delphes's tree, with each jet's tracks as further columns.

`Jet.EFlowTrack.D0` lists the jet's charged constituents. `Jet.Track.D0` lists the tracks within a
cone, for the cards whose jets are made of towers.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, owners, pairs
from tagscan.data.lists import flat, grouped, lengths, lists
from tagscan.ntuples.base import Chunk
from tagscan.ntuples.root import Branches

_CONE = 0.4
_CONSTITUENTS, _IN_CONE = "EFlowTrack", "Track"
_ID = 0xFFFFFF  # The upper bits of a reference number the process that wrote it.
_EVENTS_LOOKED_AT = 20


class Delphes(Branches):
    def __init__(self, path: Path, tree: Any) -> None:
        super().__init__(path, tree)
        jets = [name.partition(".")[0] for name in self.branches if name.endswith(".Constituents")]
        members = [n for n in self.branches if n.partition(".")[0] in (_CONSTITUENTS, _IN_CONE)]
        self.names = [*self.branches, *(f"{jet}.{name}" for jet in jets for name in members)]

    def read(self, names: Collection[str], start: int, stop: int) -> Chunk:
        found, joins = super().read(self.branches.keys() & set(names), start, stop), {}
        for name in (name for name in found if name.startswith("Event.")):
            found[name] = flat(found[name])  # Delphes writes a list of one.
        for name in sorted(set(names) - found.keys()):
            jet, tracks, member = name.split(".")
            if (jet, tracks) not in joins:
                joins[jet, tracks] = self._joined(jet, tracks, start, stop)
            counts, owner, rows = joins[jet, tracks]
            values = flat(self.column(f"{tracks}.{member}", start, stop))[rows]
            found[name] = lists(grouped(values, owner, counts.sum()), counts)
        return found

    def lists(self, label: str) -> dict[str, dict[str, str]]:
        jet = label.partition(".")[0]
        kinds = [kind for kind in (_CONSTITUENTS, _IN_CONE) if f"{jet}.{kind}.PT" in self.names]
        for kind in (k for k in kinds if len(self._joined(jet, k, 0, _EVENTS_LOOKED_AT)[1])):
            own = f"{jet}.{kind}"
            along = f"{own}.Xd * cos({jet}.Phi) + {own}.Yd * sin({jet}.Phi)"
            signed = f"where({along} > 0, 1, -1) * abs({own}.D0)"
            columns = {
                "pt_fraction": f"{own}.PT / {jet}.PT",
                "delta_eta": f"{own}.Eta - {jet}.Eta",
                "delta_phi": f"({own}.Phi - {jet}.Phi + {np.pi}) % {2 * np.pi} - {np.pi}",
                "charge": f"{own}.Charge",
                "d0": signed,
                "dz": f"{own}.DZ",
            }
            # Only some cards fill in the errors.
            if flat(self.column(f"{kind}.ErrorD0", 0, _EVENTS_LOOKED_AT)).all():
                columns["d0_significance"] = f"{signed} / {own}.ErrorD0"
                columns["dz_significance"] = f"{own}.DZ / {own}.ErrorDZ"
            return {"tracks": columns}
        return {}

    def _joined(self, jet: str, tracks: str, start: int, stop: int) -> tuple[Array, Array, Array]:
        """Each event's number of jets; and the two rows of each pair of a jet and its track."""

        def read(name: str) -> Awkward:
            return self.column(name, start, stop)

        counts, held = lengths(read(f"{jet}.PT")), lengths(read(f"{tracks}.PT"))
        if tracks == _IN_CONE:
            owner, rows = pairs(owners(counts), owners(held))
            eta, phi = (
                flat(read(f"{tracks}.{axis}"))[rows] - flat(read(f"{jet}.{axis}"))[owner]
                for axis in ("Eta", "Phi")
            )
            inside = np.hypot(eta, (phi + np.pi) % (2 * np.pi) - np.pi) < _CONE
            return counts, owner[inside], rows[inside]
        references = ak.flatten(read(f"{jet}.Constituents").refs)
        owner = owners(lengths(references))
        wanted = owners(counts)[owner] << 24 | flat(references) & _ID
        keys = owners(held) << 24 | flat(read(f"{tracks}.fUniqueID")) & _ID
        order = np.argsort(keys)
        found, places = pairs(wanted, keys[order])
        return counts, owner[found], order[places]
