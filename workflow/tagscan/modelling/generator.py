"""What `modelling` asks of a source: whether it can be reweighted, and Pythia's own weights."""

from collections.abc import Collection, Iterator

from tagscan.data.history import OWN_WEIGHT
from tagscan.errors import suggest
from tagscan.fields import KeyFault
from tagscan.generate.cards import name_and_value
from tagscan.modelling.settings import NODES, Modelling
from tagscan.sources.base import Source

_BOWLER = {"b_fragmentation": "rFactB", "c_fragmentation": "rFactC"}
_SHOWERS = {"fsr_scale": "fsr", "isr_scale": "isr"}
# Pythia cuts off, in silence, a varied function that exceeds its envelope by more than this. With
# r_b + 0.2 that is a factor of 5, and with + 0.4 over 20.
_FOR_FRAGMENTATION = ("VariationFrag:zHead = 6",)
# As in CMS: emissions under 2.2 GeV, which are tuned with hadronisation, are not varied.
_FOR_SHOWERS = (
    "UncertaintyBands:FSRpTmin2Fac = 20",
    # Pythia's own 3 and 2 take three times the added time, for weights that spread as much.
    "UncertaintyBands:overSampleFSR = 2",
    "UncertaintyBands:overSampleISR = 1.5",
)
_LEPTONS = {11, 13}


def weight_name(key: str, node: int) -> str:
    """The name of the generator's weight for one of a setting's NODES."""
    return f"{OWN_WEIGHT}{key}_{node}"


def with_weights(source: Source, keys: Collection[str]) -> Source:
    """The source with the Pythia settings that give weights for these keys. Its events differ."""
    if not NODES.keys() & keys:
        return source
    from tagscan.generate.checks import setting_in

    given, lines = {name_and_value(line)[0] for line in source.lines}, list[str]()

    def ask(listing: str, groups: list[str], defaults: tuple[str, ...], appends: bool) -> None:
        if groups:
            lines.extend(line for line in defaults if name_and_value(line)[0] not in given)
            lines.append(f"{listing} {'+=' if appends else '='} {{{','.join(groups)}}}")

    fragmentation = [
        f"{name} frag:{r}={float(setting_in(source.lines, f'StringZ:{r}') or 0) + shift:.6g}"
        for key, r in _BOWLER.items()
        for name, shift in _nodes(key)
        if _BOWLER.keys() & keys  # One costs as much as both, and the sample then serves both.
    ]
    ask("VariationFrag:list", fragmentation, _FOR_FRAGMENTATION, "variationfrag:list" in given)
    showers = [
        f"{name} {shower}:muRfac={factor:g}"
        for key, shower in _SHOWERS.items()
        for name, factor in _nodes(key)
        if _SHOWERS.keys() & keys
    ]
    varies = bool(setting_in(source.lines, "UncertaintyBands:doVariations"))
    ask("UncertaintyBands:List", showers, () if varies else _FOR_SHOWERS, varies)
    lines += ["UncertaintyBands:doVariations = on"] * bool(showers)
    return source.model_copy(update={"pythia": (*source.pythia, *lines)})


def _nodes(key: str) -> Iterator[tuple[str, float]]:
    default = Modelling.model_fields[key].default
    return ((weight_name(key, n), node) for n, node in enumerate(NODES[key]) if node != default)


def check(modelling: Modelling, source: Source) -> None:
    """Raise a KeyFault at the first setting that this source's events cannot be reweighted for."""
    for key in modelling.changed:
        if not source.has_events:
            advice = "Give its other weights in source.variations."
            raise KeyFault(key, f"a table has no generator record to reweight by. {advice}")
        if reason := source.cannot_reweight(key) or _against_pythia(key, source):
            raise KeyFault(key, f"cannot be reweighted for: {reason}")
    name = modelling.weight
    known = source.weight_names() if name else None
    if name and known is not None and name.lower() not in map(str.lower, known):
        raise KeyFault("weight", f"the source has no weight '{name}'. {suggest(name, known)}")


def _against_pythia(key: str, source: Source) -> str | None:
    if key not in NODES:
        return None
    from tagscan.generate.checks import setting_in
    from tagscan.generate.matching import vetoes

    if setting_in(source.lines, "PartonShowers:model") != 1:
        return "Pythia gives these weights only with its default shower. Scan source.pythia."
    if key in _BOWLER and setting_in(source.lines, f"StringZ:usePeterson{key[0].upper()}"):
        return "Peterson's function has no Bowler parameter. Scan source.pythia."
    if key in _SHOWERS and vetoes(source.lines)[1]:
        return "Pythia's shower weights do not hold with merging. Scan source.pythia."
    if key == "isr_scale" and {abs(beam) for beam in source.collisions.ids} <= _LEPTONS:
        return "lepton beams radiate no gluons"
    return None
