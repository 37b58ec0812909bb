import awkward as ak
import numpy as np

from tagscan.train.joining import joined


def test_it_gives_what_concatenation_does_whatever_the_types():
    def part(seed, count, kind):
        rng = np.random.default_rng(seed)
        counts = rng.integers(4, size=count)
        items = {
            "x": (9 * rng.random(counts.sum())).astype(kind),
            "flag": rng.random(counts.sum()) < 0.5,
        }
        fields = {
            "pt": (9 * rng.random(count)).astype(kind),
            "tracks": ak.unflatten(ak.zip(items), counts),
        }
        return ak.zip(fields, depth_limit=1)

    parts = [part(1, 5, "i1"), part(2, 0, "i1"), part(3, 9, "f4")[[7, 1, 1]], part(4, 6, "i1")[2:]]
    found, expected = joined(iter(parts)), ak.concatenate(parts)
    assert found.to_list() == expected.to_list()
    assert found.type == expected.type
