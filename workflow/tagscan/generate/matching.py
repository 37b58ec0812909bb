"""The shower that an LHE file was made for: MC@NLO's, POWHEG's, and jet matching."""

from collections.abc import Sequence
from functools import cache

from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.cards import name_and_value
from tagscan.generate.lhe import Head

_FROM_THE_EVENTS_SCALE = ("SpaceShower:pTmaxMatch = 1", "TimeShower:pTmaxMatch = 1")
# The shower that aMC@NLO's counter-terms subtract. Pythia's manual: "aMC@NLO Matching".
_MC_AT_NLO = (
    *_FROM_THE_EVENTS_SCALE,
    *("SpaceShower:pTmaxFudge = 1", "TimeShower:pTmaxFudge = 1"),
    *("SpaceShower:MEcorrections = off", "TimeShower:MEcorrections = off"),
    *("TimeShower:globalRecoil = on", "TimeShower:limitPTmaxGlobal = on"),
    *("TimeShower:nMaxGlobalRecoil = 1", "TimeShower:globalRecoilMode = 2"),
    *("TimeShower:nMaxGlobalBranch = 1", "TimeShower:weightGluonToQuark = 1"),
    "Check:epTolErr = 0.01",
)
_JET_MATCHING = (
    *("JetMatching:merge = on", "JetMatching:scheme = 1", "JetMatching:setMad = off"),
    *("JetMatching:coneRadius = 1", "JetMatching:etaJetMax = 1000"),
)
_MLM, _FXFX = 1, 3  # values of MadGraph's ickkw
_MLM_MARGIN = 1.5  # MadGraph's own default for the matching scale, over xqcut
_MERGING = tuple(
    f"Merging:do{scale}Merging" for scale in ("KT", "MG", "PTLund", "CutBased", "User", "Dynamic")
)


def shower_settings(head: Head, own: Sequence[str]) -> tuple[str, ...]:
    """The user's `own` settings, and what the file's header asks for that those do not name.

    Raises a UserError where the header asks for what cannot be done, or not without the user.
    """
    given = {name_and_value(line)[0] for line in own}
    lines = [*_FROM_THE_EVENTS_SCALE] if head.by_powheg else []
    if shower := head.run_card.get("parton_shower"):
        if shower != "pythia8":
            raise UserError(
                f"its MC@NLO counter-terms are for the shower of {shower.upper()}. Make it again "
                "with parton_shower = PYTHIA8, or give its showered HepMC file."
            )
        lines += _MC_AT_NLO
    lines += _jet_matching(head)
    # A tune sets many values, and must not undo those that the header asks for.
    lines = [*own, *(line for line in lines if name_and_value(line)[0] not in given)]
    matched, merged = vetoes(tuple(lines))
    scheme = {_MLM: "MLM", _FXFX: "FxFx"}.get(int(head.number("ickkw")))
    if matched:
        needed = ["nJetMax"] * bool(scheme) + ["qCut"] * (
            scheme != "MLM" or not head.number("xqcut")
        )
        if missing := [name for name in needed if f"jetmatching:{name.lower()}" not in given]:
            meanings = {
                "nJetMax": "'JetMatching:nJetMax = N', the most extra partons of any process in it",
                "qCut": "'JetMatching:qCut = Q', the matching scale in GeV",
            }
            settings = " and ".join(meanings[name] for name in missing)
            raise UserError(
                f"it is to be showered with {scheme or 'jet'} matching, which needs what its "
                f"header does not say. Add the Pythia setting {settings}."
            )
    elif "jetmatching:merge" not in given and any(n.startswith("jetmatching:") for n in given):
        raise UserError(
            "its header asks for no jet matching, so the JetMatching settings would do nothing. "
            "Add 'JetMatching:merge = on', or remove them."
        )
    if not merged and max(head.number("ktdurham"), head.number("ptlund")) > 0:
        raise UserError(
            "its header asks for CKKW-L merging. Add the Pythia settings Merging:Process, "
            "Merging:nJetMax and Merging:TMS, and Merging:doKTMerging or Merging:doPTLundMerging."
        )
    return tuple(lines)


def _jet_matching(head: Head) -> list[str]:
    if not (scheme := head.number("ickkw")):
        return []
    lines = [*_JET_MATCHING, f"JetMatching:nQmatch = {head.number('maxjetflavor') or 4:g}"]
    if scheme == _MLM:
        lines.append(f"JetMatching:qCut = {_MLM_MARGIN * head.number('xqcut'):g}")
        lines.append(f"JetMatching:clFact = {head.number('alpsfact') or 1:g}")
        return [*lines, "Beams:setProductionScalesFromLHEF = on"]
    if scheme == _FXFX:
        return [*lines, "JetMatching:doFxFx = on", f"JetMatching:qCutME = {head.number('ptj'):g}"]
    raise UserError(
        f"its header asks for the merging scheme ickkw = {scheme:g}. Only MLM, FxFx and CKKW-L can "
        "be applied here: give its showered HepMC file."
    )


@cache
def vetoes(lines: tuple[str, ...]) -> tuple[bool, bool]:
    """Whether these settings veto events by jet matching, and whether by merging."""
    generator = pythia.configured(lines)
    return generator.flag("JetMatching:merge"), any(map(generator.flag, _MERGING))
