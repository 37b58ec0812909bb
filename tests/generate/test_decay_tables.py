from collections import Counter

import awkward as ak
import pytest

from support import shipped
from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.decay_tables import read_decays

TABLE = """\
# Fractions need not add up to 1.
Alias K*S K*0
Decay D0
0.6 K- pi+ PHSP;
0.2 K- e+ nu_e PHOTOS ISGW2;
Enddecay
CDecay anti-D0
Decay D+
1.0 K*S pi+ SVS;
Enddecay
Decay K*S
1.0 K_S0 pi0 VSS;
Enddecay
End
"""


@pytest.fixture
def lines_of(tmp_path):
    def read(text):
        (tmp_path / "own.dec").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_decays(tmp_path / "own.dec").lines

    return read


def decays(lines, pdg, count=2000):
    """The share of each set of direct products."""
    generator = pythia.start([*lines, "ProcessLevel:all = off", "ParticleDecays:mixB = off"], 1)
    mass, found = generator.particleData.m0(pdg), [[] for _ in range(count)]
    generator.event.reset()
    for _ in range(count):
        generator.event.append(pdg, 1, 0, 0, 0, 0, 0, mass, mass)
    record = pythia.next_batch(generator, 1)["prt"][0]
    first = ak.sum(record.mother1 == 0) - count
    for product, mother in zip(record.id.tolist(), record.mother1.tolist(), strict=True):
        if mother and mother - first < count:
            found[mother - first].append(product)
    return {k: n / count for k, n in Counter(tuple(sorted(own)) for own in found).items()}


def test_pythia_decays_as_the_table_says(lines_of):
    lines = lines_of(TABLE)
    assert decays(lines, 421) == pytest.approx({(-321, 211): 0.75, (-321, -11, 12): 0.25}, abs=0.03)
    assert decays(lines, -421) == pytest.approx({(-211, 321): 0.75, (-12, 11, 321): 0.25}, abs=0.03)
    assert decays(lines, 411, 100) == {(111, 211, 310): 1}
    assert len(decays(lines, -411, 100)) > 10  # Without CDecay it keeps Pythia's own.


def test_a_semileptonic_decay_gets_the_weak_matrix_element_in_pythias_order(lines_of):
    text = "Decay B0\n1 D- pi+ pi- e+ nu_e PHSP;\nEnddecay\n"
    text += "Decay D0\n1 nu_e e+ pi0 pi0 K- PHSP;\nEnddecay"
    added = [line.split(" = ")[1] for line in lines_of(text) if "Channel" in line]
    assert added == ["2 1 22 -11 12 111 111 -321", "2 1 22 12 -11 -411 211 -211"]


@pytest.mark.parametrize(
    "typed", ["\ufeff" + TABLE, TABLE.replace("\n", "\r\n"), TABLE.replace(" ", "\t"), TABLE[:-5]]
)
def test_ordinary_variations_give_the_clean_result(lines_of, typed):
    assert lines_of(typed) == lines_of(TABLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("0.6 K- pi+", "0.6 K- pion+"), "'pion\\+' is not the EvtGen name"),
        (TABLE.replace("0.6 K- pi+", "0.6 K- pi-"), "D0 -> K- pi- does not conserve charge"),
        (TABLE.replace("0.6", "0,6"), "cannot be read .* line 4"),
        (TABLE.replace("0.6", "-0.6"), "negative branching fraction"),
        (TABLE[:-4] + "Decay D0\n1 K- K+ PHSP;\nEnddecay\n", "cannot be read .*D0"),
        ("Alias Bsig B0\nDecay Bsig\n1 K+ pi- PHSP;\nEnddecay\n", "name the particle itself"),
        (TABLE.replace("K*S K*0", "K*S K_S0"), "flies before it decays"),
        (TABLE.replace("pi+ PHSP;", "pi+ PHSP"), "D0 -> K- pi\\+ lacks its closing ;"),
        (TABLE.replace("0.6 K- pi+", "0.6 D- K+"), "products are too heavy"),
        (TABLE.replace("0.6 K- pi+", "0.6 K- pi+" + " pi0" * 7), "5% of the decays of D0"),
        ("Alias Bsig B0\nDecay Bsig\n1 K+ pi- PHSP;\nEnddecay\n" + TABLE, "the alias Bsig"),
        (TABLE + "Decay B0\n1 K+ pi- PHSP;\nEnddecay\n", "after its line End"),
        (TABLE.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_faults_name_the_file_and_the_cause(lines_of, text, message):
    with pytest.raises(UserError, match=f"own.dec: .*{message}"):
        lines_of(text)


def test_a_missing_table_is_named_before_any_job():
    with pytest.raises(UserError, match=r"source.decays: none.dec: No such file"):
        shipped("quick", {"source": {"decays": "none.dec"}})


def test_belle_iis_own_table_gives_its_semileptonic_fraction():
    lines = (
        shipped("belle2", {"source": {"decays": "belle2"}, "scans": None})
        .source.with_decays()
        .pythia
    )
    entry = (generator := pythia.configured(lines)).particleData.particleDataEntryPtr(511)
    channels = [entry.channel(n) for n in range(entry.sizeChannels())]
    found = [c.bRatio() for c in channels if c.onMode() == 2 and c.contains(-413, -11, 12)]
    assert found[0] == pytest.approx(0.0511, rel=0.002)  # The file's B0 -> D*- e+ nu.
    assert generator.particleData.tau0(511) == pythia.configured(()).particleData.tau0(511)


def test_broad_products_and_an_aliass_conjugate_are_no_faults(lines_of):
    assert lines_of("Decay D+\n1 anti-K*0 a_1+ PHSP;\nEnddecay\n")
    aliases = "Alias MyK K*0\nAlias MyAntiK anti-K*0\nChargeConj MyK MyAntiK\n"
    decays = "Decay J/psi\n1 MyK K- pi+ PHSP;\nEnddecay\nDecay MyK\n1 K+ pi- VSS;\nEnddecay\n"
    assert lines_of(f"{aliases}{decays}CDecay MyAntiK\n")
