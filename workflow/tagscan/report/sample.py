"""What was simulated, in the words of a study's source, detector and channel."""

from tagscan.sources.base import Beams
from tagscan.study.changes import under
from tagscan.study.schema import Study

_BEAMS = {(2212, 2212): "pp", (-2212, 2212): "proton-antiproton", (-11, 11): "e⁺e⁻"}


def stamp_words(study: Study) -> tuple[str, str]:
    """The beams with their energy, and the process with the selection. Either may be empty."""
    process = study.figures.process or study.source.process_label
    selection = study.figures.selection or study.channel.selection_label(study.source)
    return _beams(study.source.collisions), "; ".join(filter(None, (process, selection)))


def scan_caveats(study: Study) -> list[str]:
    """What the detector has to say of the settings that the study scans."""
    paths = [path for scan in study.scans.values() for path in scan.setting]
    caveats = study.detector.caveats.items()
    return [sentence for root, sentence in caveats if any(under(path, root) for path in paths)]


def _beams(beams: Beams) -> str:
    if not beams.energy:
        return ""
    energy = f"{beams.energy / 1000:.4g} TeV" if beams.energy >= 1000 else f"{beams.energy:.4g} GeV"
    name = _BEAMS.get((min(beams.ids), max(beams.ids)))
    return f"{name}, " * bool(name) + f"√s = {energy}"
