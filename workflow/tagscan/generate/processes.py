"""The processes that Pythia settings switch on, in a few words."""

import re
from collections.abc import Iterable

_SWITCHED_ON = re.compile(r"\s*(\w+:\w+)[\s=]+(?:on|true|yes|1)\b", re.IGNORECASE)
_WORDS = {
    r"top:(gg|qqbar|ffbar|gmgm)2ttbar\w*": "top pairs",
    r"top:(qq|ffbar)2t\w*": "single top",
    r"top:all": "top quarks",
    r"hardqcd:(hard|\w+2)bbbar": "b-quark pairs",
    r"hardqcd:(hard|\w+2)ccbar": "c-quark pairs",
    r"hardqcd:\w+": "QCD jets",
    r"softqcd:\w+": "minimum bias",
    r"higgssm:ffbar2hz": "ZH",
    r"higgssm:ffbar2hw": "WH",
    r"higgs[sb]\w+:(all|\w+2\w+)": "Higgs production",
    r"weaksingleboson:ffbar2gmz": "Drell-Yan",
    r"weaksingleboson:ffbar2w": "W",
    r"weakbosonandparton:\w+2gmz\w+": "Z + jets",
    r"weakbosonandparton:\w+2w\w+": "W + jets",
    r"weakdoubleboson:\w+": "boson pairs",
    r"newgaugeboson:ffbar2gmzzprime": "Z'",
}
_ANY_PROCESS = re.compile(r"\w+:(all|[a-z]+2\w+)", re.IGNORECASE)


def process_words(lines: Iterable[str]) -> str:
    """Such as 'top pairs'. A process without words of its own goes by its group in Pythia."""
    found = []
    for key in (match[1] for line in lines if (match := _SWITCHED_ON.match(line))):
        known = [words for pattern, words in _WORDS.items() if re.fullmatch(pattern, key.lower())]
        if known:
            found.append(known[0])
        elif _ANY_PROCESS.fullmatch(key) and not key.lower().endswith("level:all"):
            found.append(key.partition(":")[0])
    return " + ".join(dict.fromkeys(found))
