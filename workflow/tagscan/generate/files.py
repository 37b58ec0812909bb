"""Read a user's event file of any format, and refuse one that has nothing to tag."""

from collections.abc import Sequence
from pathlib import Path

from tagscan.data.samples import ShardId
from tagscan.errors import UserError
from tagscan.generate import lhe
from tagscan.generate.event_files import content_of, kind_of
from tagscan.generate.matching import shower_settings
from tagscan.generate.showered import first_event, read_showered
from tagscan.generate.showering import shower_file
from tagscan.sources.base import Batches, Beams
from tagscan.sources.files import Files

_ENOUGH_HADRONS = 20  # to be sure that their decays lack vertices
_FEWEST_PRODUCTS = 0.5  # displaced, for each hadron. The few that we decay ourselves give fewer.


def beams_of(path: Path, lines: Sequence[str], weight: str | None) -> Beams | None:
    """A file's beams. Raises a UserError if its head shows that it cannot be used as asked."""
    if kind_of(path) != "lhe":
        return first_event(path, weight).beams()
    head = lhe.read_head(path)
    try:
        shower_settings(head, lines)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return head.beams


def read_file(source: Files, shard: ShardId, seed: int) -> Batches:
    """The events of the file that a shard stands for. Its content names its random streams."""
    path, settings = Path(source.files[shard.index]), source.stored.jets
    shard = shard.model_copy(update={"content": content_of(path)})
    read = shower_file if kind_of(path) == "lhe" else read_showered
    reading, jets, hadrons, displaced = read(path, source, seed, shard.stream), 0, 0, 0
    while hadrons < _ENOUGH_HADRONS or displaced >= _FEWEST_PRODUCTS * hadrons:
        try:
            events = next(reading)
        except StopIteration as end:
            facts = end.value
            break
        hadrons, displaced = hadrons + events.heavy_hadrons, displaced + events.displaced
        jets += len(events.batch.jets["event"]) if events.batch.jets else 0
        yield events.batch
    if displaced < _FEWEST_PRODUCTS * hadrons:
        reading.close()
        raise UserError(
            f"{path}: its b and c hadrons have no displaced decay vertices, so there is nothing to "
            "tag. Generate it with vertex positions written."
        )
    if settings and not jets:
        raise UserError(
            f"{path}: none of its {facts.events} events has a usable jet: one with pT over "
            f"{settings.min_pt:g} GeV and |eta| under {settings.max_eta:g} "
            "that is not a prompt lepton"
        )
    return {"shard": shard.model_dump(), "file": facts.model_dump()}
