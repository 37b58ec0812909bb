"""A detector by itself, outside any study."""

from pathlib import Path

import yaml

from tagscan.detector.delphes import read_card
from tagscan.detector.settings import Detector
from tagscan.errors import UserError
from tagscan.fields import KeyFault, keys_under
from tagscan.study.documents import Document, Layer, blame, merge
from tagscan.study.library import Library


def read_detector(library: Library, name: str) -> tuple[Document, Detector]:
    """A detector's settings as written and as checked: by name, from YAML or a Delphes card."""
    if name.lower().endswith(".tcl"):
        files = [Layer(name, read_card(Path(name)))]
    else:
        files = library.lineage("detectors", library.find("detectors", name, "detector"))
    document: Document = {}
    for file in files:
        document = merge(document, file.document)
    try:
        with keys_under("detector"):
            return document, Detector.model_validate(document)
    except KeyFault as fault:
        keys = [key for key in fault.key.split(".")[1:] if key]
        raise UserError(f"{blame(files, keys)}: {fault}") from fault


def as_yaml(document: Document, card: str) -> str:
    """A converted card as a detector's file, with one line a layer."""
    heading = (
        f"# The tracker of the Delphes card {' '.join(card.split())}, in mm and rad.\n"
        "# Its beam spot, efficiencies and other parts are yours to add.\n"
    )
    lines = [
        f"field: {document['field']:g}",
        f"tracking: {_inline(document['tracking'])}",
        "layers:",
    ]
    lines += [f"  {_inline({name: layer})[1:-1]}" for name, layer in document["layers"].items()]
    return heading + "\n".join(lines) + "\n"


def _inline(mapping: Document) -> str:
    return yaml.safe_dump(mapping, sort_keys=False, default_flow_style=True, width=1000).strip()
