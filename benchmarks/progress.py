"""How many lines a run logged, and how right its time left was.

tagscan run --cores 2 paper > paper.log 2>&1
python benchmarks/progress.py paper.log
"""

import re
import sys
from pathlib import Path

_UNITS = {"s": 1, "min": 60, "h": 3600}
_TIME = r"([\d.]+) (s|min|h)"
_JUDGED = (0.2, 0.9)  # of the run. After that, the rounding of the printed times would decide.


def main(path: Path) -> None:
    text = path.read_text(encoding="utf-8")

    def times(pattern: str) -> list[float]:
        return [float(number) * _UNITS[unit] for number, unit in re.findall(pattern, text)]

    if not (ends := times(rf"Finished \d+ jobs? in {_TIME}")):
        raise SystemExit(f"{path}: is not the output of a run that finished")
    whole, (planned, *_) = ends[0], times(rf"jobs?: about {_TIME}")
    print(
        f"{len(text.splitlines())} lines. It took {whole:.0f} s, and the plan said {planned:.0f} s."
    )
    errors = []
    for spent, left in zip(times(rf"% after {_TIME}"), times(rf"{_TIME} left;"), strict=True):
        if _JUDGED[0] <= spent / whole <= _JUDGED[1]:
            errors.append(left / (whole - spent) - 1)
            print(f"at {spent / whole:4.0%}: {left:5.0f} s left, of a true {whole - spent:5.0f} s")
    if errors:
        print(f"The time left was off by {min(errors):+.0%} to {max(errors):+.0%}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
