"""Refuse the Pythia settings that would be misread, ignored or at odds with their source."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from tagscan.fields import KeyFault
from tagscan.generate import pythia
from tagscan.generate.cards import about_decays, name_and_value, named_files
from tagscan.generate.decays import unstable

Use = Literal["factorised", "plain", "generated", "lhe", "hepmc"]
"""What settings are for: WH by one of its methods, other generated events, or users' files."""

_BREAK_FACTORISATION = (
    # These let the Higgs's decay products meet the rest of the event ...
    "PartonLevel:earlyResDec",
    "TimeShower:interleaveResDec",
    "ColourReconnection:forceResonance",
    "ColourReconnection:forceHadronLevelCR",
    "HadronLevel:BoseEinstein",
    "HadronLevel:Rescatter",
    "HadronLevel:DeuteronProduction",
    "Ropewalk:RopeHadronization",
    "ClosePacking:doClosePacking",
    # ... and these depend on the frame in which it decays.
    "ParticleDecays:limitRadius",
    "ParticleDecays:limitCylinder",
)
_DECAY_LIMITS = tuple(f"ParticleDecays:limit{by}" for by in ("Tau0", "Tau", "Radius", "Cylinder"))
_SWITCHES = ("on", "off", "true", "false", "yes", "no", "1", "0")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_PARTICLE_SWITCHES = (
    *("maydecay", "isresonance", "isvisible", "taucalc", "varwidth"),
    *("doexternaldecay", "doforcewidth"),
)
_PARTICLE_WORDS = {"name": 1, "antiname": 1, "names": 2, "all": 2, "new": 2}  # that come first


def check_lines(
    key: str, lines: tuple[str, ...], energy: float | None, use: Use, own: tuple[str, ...] = ()
) -> None:
    """Raise a KeyFault at `key` if these settings cannot be used.

    `own` are the starts of the settings that the source makes itself, in lower case.
    """
    for line in lines:
        if name_and_value(line)[0].startswith(own):
            raise KeyFault(key, f"'{line}': the source sets this itself, for each label")
    if fault := _fault_in(lines, energy, use):
        raise KeyFault(key, fault)


@cache
def _fault_in(lines: tuple[str, ...], energy: float | None, use: Use) -> str | None:
    generator = pythia.configured(())
    settings = generator.settings
    settings.parm("Beams:eCM", energy or settings.parm("Beams:eCM"))
    beams = ("Beams:idA", "Beams:idB", "Beams:frameType")
    before = [*map(settings.mode, beams), settings.parm("Beams:eCM")]
    for line in lines:
        if reason := _not_for(use, *name_and_value(line)):
            return f"'{line}': {reason}"
        with pythia.messages() as said:
            accepted = generator.readString(line)
        if not accepted:
            return f"Pythia rejects '{line}'. {' '.join(said)}"
        if fault := _misread(settings, line):
            return f"Pythia would misread '{line}': {fault}"
        if before != [*map(settings.mode, beams), settings.parm("Beams:eCM")]:
            return f"'{line}': the beams follow source.energy; LHE files go in source.files"
        if settings.flag("Beams:allowVertexSpread"):
            return f"'{line}': the beam spot is a setting of the detector"
        if use == "lhe" and settings.hasHardProc():
            return f"'{line}': Pythia would mix this process in with the files' events"
    if settings.mode("POWHEG:veto"):
        return (
            "POWHEG:veto needs a hook that Pythia's Python package lacks. Remove it: the shower of "
            "a POWHEG file then starts at each event's scale. Or give its showered HepMC file."
        )
    breaking = [flag for flag in _BREAK_FACTORISATION if settings.flag(flag)]
    if settings.mode("PartonShowers:model") != 1:
        breaking.append("PartonShowers:model")
    if use == "factorised" and breaking:
        return (
            f"{breaking[0]} ties the Higgs decay to the rest of the event, so it cannot be "
            "generated apart. Set source.method to plain."
        )
    return None


def _not_for(use: Use, name: str, value: str) -> str | None:
    """Why a setting would be ignored or overruled in this use, if it would."""
    if name.startswith("random:"):
        return "every shard's seed derives from the study's `seed`"
    if name == "init:plugins" and value.strip("{} "):
        return "Pythia's Python package cannot load plugins"
    if name.startswith("25:") and use in ("factorised", "plain"):
        return "the Higgs is set by source.higgs_mass and by each jet's flavour"
    if name in ("beams:lhef", "alpgen:file"):
        return "event files go in source.files"
    if name.startswith("jetmatching:") and use != "lhe":
        return "jet matching acts only on LHE files"
    if use == "hepmc" and not about_decays(name):
        return "HepMC events are already showered, so only particle data and decays can be set"
    return None


def _misread(settings: Any, line: str) -> str | None:
    """Pythia reads any unknown word as 'off', and any number as far as it can, in silence."""
    name, text = name_and_value(line)
    value, *rest = [*text.split(), ""]
    if second := re.search(r"\s(\w+:[\w:]+) ?=", re.sub(r"\{.*\}", "", text)):
        return f"it would skip {second[1]}. Give each setting a line, or a list's item, of its own."
    if name[0].isdigit():
        return _misread_particle(name.rpartition(":")[2], [value, *rest[:-1]])
    if settings.isFlag(name):
        return None if value.lower() in _SWITCHES else "a switch is on or off"
    if settings.isParm(name) or settings.isMode(name):
        taken = settings.parm(name) if settings.isParm(name) else settings.mode(name)
        exact = _NUMBER.fullmatch(value) and float(value) == taken
        return None if exact and not _NUMBER.fullmatch(rest[0]) else f"it would use {taken:g}"
    if name == "slha:file" and value not in ("void", "none") and not named_files([line]):
        return f"there is no file '{value}'. Paths start at the working folder, and have no space."
    return None


def _misread_particle(quantity: str, words: list[str]) -> str | None:
    if quantity in _PARTICLE_SWITCHES:
        return None if words[0].lower() in _SWITCHES else "a switch is on or off"
    if quantity in ("onmode", "onechannel", "addchannel") and words[0].lower() in _SWITCHES:
        words = ["1", *words[1:]]
    names = _PARTICLE_WORDS.get(quantity, 0)
    for position, word in enumerate(words[names:], names):
        if not _NUMBER.fullmatch(word):
            is_remark = position and word[0].isalpha() and word.lower() not in ("mev", "tev")
            return None if is_remark else f"'{word}' is not a number in GeV or mm, such as 172.5"
    return None


@cache
def adds_a_process(lines: tuple[str, ...]) -> bool:
    """Whether these settings switch a hard process on."""
    return bool(pythia.configured(lines).settings.hasHardProc())


def without_processes(lines: Sequence[str]) -> tuple[str, ...]:
    """The settings less those that switch a hard process on."""
    generator, kept = pythia.configured(()), []
    for line in lines:
        generator.readString(line, False)
        if generator.settings.hasHardProc():
            generator.settings.resetAll()
        else:
            kept.append(line)
    return tuple(kept)


@cache
def restoring_decays(lines: tuple[str, ...]) -> tuple[str, ...]:
    """The settings that undo those which leave decays to a detector simulation, as K0S's are."""
    usual, given = pythia.configured(()), pythia.configured(())
    with pythia.messages():
        for line in lines:
            given.readString(line, False)
    names = (name_and_value(line)[0].partition(":")[0] for line in lines)
    species = dict.fromkeys(int(name) for name in names if name.isdigit())
    return (
        *(f"{flag} = off" for flag in _DECAY_LIMITS if given.flag(flag)),
        *(
            f"{pdg}:mayDecay = on"
            for pdg in species
            if unstable(pdg, usual.particleData) and not given.particleData.mayDecay(pdg)
        ),
    )


@cache
def setting_in(lines: tuple[str, ...], name: str) -> float | bool | str | None:
    """The value of one of Pythia's settings after these lines; None unless it has just one."""
    with pythia.messages():
        generator = pythia.configured(lines)
    settings, (species, _, quantity) = generator.settings, name.partition(":")
    if species.isdigit():
        read = {"m0": "m0", "mwidth": "mWidth", "tau0": "tau0", "maydecay": "mayDecay"}
        method = read.get(quantity.lower())
        return getattr(generator.particleData, method)(int(species)) if method else None
    for kind in ("Flag", "Mode", "Parm", "Word"):
        if getattr(settings, f"is{kind}")(name):
            value: float | bool | str = getattr(settings, kind.lower())(name)
            return value
    return None


@cache
def variation_names(lines: tuple[str, ...]) -> list[str]:
    """The names that these settings give to Pythia's variations of the shower and fragmentation."""
    with pythia.messages():
        settings = pythia.configured(lines).settings
    groups = [*settings.wvec("UncertaintyBands:List")] * settings.flag(
        "UncertaintyBands:doVariations"
    )
    return [group.split()[0] for group in (*groups, *settings.wvec("VariationFrag:list")) if group]


def restores_decays(line: str) -> bool:
    """Whether a setting is of the kind that `restoring_decays` gives."""
    return line.endswith(":mayDecay = on") or line in (f"{flag} = off" for flag in _DECAY_LIMITS)
