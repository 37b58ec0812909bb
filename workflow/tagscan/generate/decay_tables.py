"""An EvtGen decay table as Pythia's settings: its channels and their branching fractions."""

import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from decaylanguage import DecFileParser
from decaylanguage.dec import dec
from decaylanguage.dec.enums import known_decay_models
from particle.converters import EvtGenName2PDGIDBiMap
from particle.exceptions import MatchingIDNotFound

from tagscan.data.truth import Origin
from tagscan.errors import UserError
from tagscan.fingerprints import code_digest, digest, versions
from tagscan.generate import pythia, record
from tagscan.generate.record import long_lived
from tagscan.user_cache import remembered

_MAX_BYTES = 10_000_000
_MAX_PRODUCTS = 8  # Pythia's limit
_MAX_DEPTH = 5
_WHOLE_TABLE = 100  # particles with decays
_MOST_LOST = 0.05  # of a particle's decays; beyond that it keeps Pythia's table
_PHASE_SPACE, _WEAK, _RADIATIVE, _PARTONS = 0, 22, 31, 42  # Pythia's matrix-element codes
_BOTH, _PARTICLE, _ANTIPARTICLE = 1, 2, 3  # for which a channel is open
_LEPTONS, _NEUTRINOS = (11, 13, 15), (12, 14, 16)
_FAULTS = (dec.DuplicateDecayWarning, dec.MissingCDecaySourceWarning)


@dataclass(frozen=True)
class Channel:
    fraction: float
    products: tuple[int, ...]
    code: int | None = None  # where the table itself gives one of Pythia's


class Converted(NamedTuple):
    """The settings that give Pythia's hadrons a file's decays, and those that cannot have them."""

    lines: list[str]
    left_to_pythia: list[str]


def read_decays(path: Path) -> Converted:
    """The decays in an EvtGen file. Raises a UserError on a fault."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"a decay table may have up to {_MAX_BYTES} bytes")
        return _remembered(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (UserError, OSError) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', error)}") from error


@cache
def _remembered(text: str) -> Converted:
    """A whole table takes seconds to convert, and every load of its study needs it."""
    code = code_digest(Path(module) for module in (__file__, record.__file__))
    key = digest(text, code, versions("decaylanguage", "particle", "pythia8mc"))
    stored = remembered("decay_tables", key, lambda: json.dumps(_converted(text)).encode())
    return Converted(*json.loads(stored))


def _converted(text: str) -> Converted:
    table, found, given = _Table(_parsed(text)), Converted([], []), {}
    for name in table.mothers:
        pdg = table.pdg(name)
        if name not in table.aliases and table.decays_in_pythia(pdg):
            given[pdg] = list(table.channels(name))
    for pdg in sorted({abs(pdg) for pdg in given}):
        sides = {sign: given[sign * pdg] for sign in (1, -1) if sign * pdg in given}
        if lost := [sign for sign, own in sides.items() if _total(own) < 1 - _MOST_LOST]:
            found.left_to_pythia.append(table.data.name(lost[0] * pdg))
        else:
            found.lines.extend(table.lines(pdg, sides))
    if table.is_short and (forced := table.unused_aliases()):
        raise UserError(
            f"no channel leads to the alias {forced[0]}. Its table would force one particle of an "
            "event, which Pythia cannot do: name the particle itself."
        )
    if table.is_short and found.left_to_pythia:
        raise UserError(
            f"Pythia cannot make over {_MOST_LOST:.0%} of the decays of {found.left_to_pythia[0]}: "
            f"they have no products, more than {_MAX_PRODUCTS}, or some that it does not know"
        )
    if not found.lines:
        raise UserError("gives the decays of no hadron that Pythia decays")
    return found


def _total(channels: list[Channel]) -> float:
    return sum(channel.fraction for channel in channels)


def _parsed(text: str) -> Any:
    if "\0" in text:
        raise UserError("not UTF-8 text; save it as UTF-8")
    if re.search(r"(?ms)^[ \t]*End\b.*^[ \t]*C?Decay\b", text):
        raise UserError("has decays after its line End, where EvtGen stops: remove them or it")
    parser = DecFileParser.from_string(text + "\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for fault in _FAULTS:
            warnings.simplefilter("error", fault)
        try:
            parser.parse()
        except Exception as error:  # Its grammar's library has errors of its own.
            cause = " ".join(str(error).partition("Expected")[0].split())
            raise UserError(f"cannot be read as an EvtGen decay file: {cause[:300]}") from error
    return parser


class _Table:
    """A parsed file, beside Pythia's own particle data."""

    def __init__(self, parser: Any) -> None:
        self._parser, self._pythia = parser, pythia.configured(())
        self.data = self._pythia.particleData
        self.aliases: dict[str, str] = parser.dict_aliases()
        self.mothers = dict.fromkeys(map(str, parser.list_decay_mother_names()))
        # An experiment's whole table has habits of its own. In a short one they are slips.
        self.is_short = len(self.mothers) < _WHOLE_TABLE

    def pdg(self, name: str) -> int:
        """A name's PDG number, or 0 for a particle that only its table knows."""
        try:
            return int(EvtGenName2PDGIDBiMap[self.aliases.get(name, name)])
        except MatchingIDNotFound:
            if not self.is_short:
                return 0
            raise UserError(f"'{name}' is not the EvtGen name of a particle") from None

    def unused_aliases(self) -> list[str]:
        """Those with decays that no channel lists, nor their charge conjugates."""
        modes = (mode for mother in self.mothers for mode in self._parser.list_decay_modes(mother))
        listed = {name for mode in modes for name in mode}
        for pair in self._parser.dict_charge_conjugates().items():
            listed |= {*pair} if listed & {*pair} else set()
        return [name for name in self.mothers if name in self.aliases.keys() - listed]

    def decays_in_pythia(self, pdg: int) -> bool:
        """Taus are left to Pythia, which knows their polarisation."""
        return bool(
            self.data.isParticle(pdg) and self.data.isHadron(pdg) and self.data.mayDecay(pdg)
        )

    def channels(self, mother: str, depth: int = 0) -> Iterator[Channel]:
        """A particle's channels, as shares of all that it lists. Those that Pythia cannot make
        are missing."""
        products = {name for mode in self._parser.list_decay_modes(mother) for name in mode}
        modes = self._parser.build_decay_chains(mother, stable_particles=products)[mother]
        if any(mode["bf"] < 0 for mode in modes):
            raise UserError(f"{mother} has a negative branching fraction")
        for mode in (mode for mode in modes if {*mode["model_params"]} & {*known_decay_models}):
            raise UserError(f"{mother} -> {' '.join(mode['fs'])} lacks its closing ;")
        total = sum(mode["bf"] for mode in modes)
        # A channel without products leaves the decay to Pythia.
        for mode in (mode for mode in modes if mode["bf"] and mode["fs"]):
            given = mode["model_params"] if mode["model"].endswith("PYTHIA") else None
            found = [Channel(mode["bf"] / total, (), int(given[0]) if given else None)]
            for name in mode["fs"]:
                found = [
                    Channel(a.fraction * b.fraction, a.products + b.products, a.code)
                    for b in self._in_place_of(name, depth)
                    for a in found
                ]
            for channel in (own for own in found if len(own.products) <= _MAX_PRODUCTS):
                self._require_possible(mother, mode["fs"], channel)
                yield channel

    def _in_place_of(self, name: str, depth: int) -> list[Channel]:
        """A product itself; or its own products, if Pythia lacks it or an alias narrows them."""
        known = (pdg := self.pdg(name)) and self.data.isParticle(pdg)
        if known and not (name in self.aliases and name in self.mothers):
            return [Channel(1, (pdg,))]
        if known and long_lived(pdg, self.data) != Origin.PROMPT:
            raise UserError(
                f"the alias {name} has decays of its own, and flies before it decays. Pythia has "
                f"one table for each particle: give the decays of {self.aliases[name]} itself."
            )
        return (
            list(self.channels(name, depth + 1))
            if name in self.mothers and depth < _MAX_DEPTH
            else []
        )

    def _require_possible(self, mother: str, names: list[str], channel: Channel) -> None:
        data, pdg, decay = self.data, self.pdg(mother), f"{mother} -> {' '.join(names)}"
        if not (pdg and data.isParticle(pdg)):
            return
        if sum(map(data.chargeType, channel.products)) != data.chargeType(pdg):
            raise UserError(f"{decay} does not conserve charge")
        lightest = (
            data.mMin(one) if data.mWidth(one) else data.m0(one) for one in channel.products
        )
        if self.is_short and not data.mWidth(pdg) and sum(lightest) > data.m0(pdg):
            raise UserError(f"{decay} cannot happen: its products are too heavy")

    def lines(self, pdg: int, sides: dict[int, list[Channel]]) -> Iterator[str]:
        """For a particle (1), its antiparticle (-1) or both. The other keeps Pythia's channels."""
        own, verb = self._own_channels(pdg), "oneChannel"
        if self.data.particleDataEntryPtr(pdg).hasAnti() and len(sides) == 1:
            yield f"{pdg}:onMode = {_ANTIPARTICLE if 1 in sides else _PARTICLE}"
            verb = "addChannel"
        for sign, channels in sides.items():
            both = not self.data.particleDataEntryPtr(pdg).hasAnti()
            on = _BOTH if both else _PARTICLE if sign > 0 else _ANTIPARTICLE
            for channel in channels:
                products = channel.products if sign > 0 else map(self._conjugate, channel.products)
                made = self._with_code(pdg, replace(channel, products=tuple(products)), own)
                numbers = (on, f"{made.fraction / _total(channels):.6g}", made.code, *made.products)
                yield f"{pdg}:{verb} = {' '.join(map(str, numbers))}"
                verb = "addChannel"

    def _conjugate(self, pdg: int) -> int:
        return -pdg if self.data.isParticle(-pdg) else pdg

    def _own_channels(self, pdg: int) -> dict[tuple[int, ...], Channel]:
        """Pythia's, by their sorted products."""
        entry, found = self.data.particleDataEntryPtr(pdg), {}
        for channel in map(entry.channel, range(entry.sizeChannels())):
            products = tuple(map(channel.product, range(channel.multiplicity())))
            found[tuple(sorted(products))] = Channel(0, products, channel.meMode())
        return found

    def _with_code(
        self, pdg: int, channel: Channel, own: dict[tuple[int, ...], Channel]
    ) -> Channel:
        """With the nearest of Pythia's matrix elements, and its products in the order for that."""
        products = channel.products
        partons = any(map(self.data.isParton, products))
        if channel.code and partons:
            return channel
        if same := own.get(tuple(sorted(products))):
            return replace(same, fraction=channel.fraction)
        if len(products) > 2 and any(abs(product) in _NEUTRINOS for product in products):
            # In V - A, a b quark's neutrino plays the part of a c quark's charged lepton.
            bottom = long_lived(pdg, self.data) == Origin.BOTTOM
            first = (*_NEUTRINOS, *_LEPTONS) if bottom else (*_LEPTONS, *_NEUTRINOS)
            order = sorted(products, key=lambda p: first.index(abs(p)) if abs(p) in first else 9)
            return Channel(channel.fraction, tuple(order), _WEAK)
        if partons and 22 in products:
            return Channel(
                channel.fraction, tuple(sorted(products, key=lambda p: p != 22)), _RADIATIVE
            )
        return replace(channel, code=_PARTONS if partons else _PHASE_SPACE)
