"""Stop an installation at once where Pythia has no wheel, which pip would compile in silence."""

import os
import platform
import sys

from hatchling.metadata.plugin.interface import MetadataHookInterface


def has_pythia_wheel() -> bool:
    """Whether the pinned pythia8mc has a wheel for this Python and platform."""
    if sys.implementation.name != "cpython" or not (3, 11) <= sys.version_info[:2] <= (3, 13):
        return False
    if sys.platform == "darwin":
        return platform.machine() == "arm64" and int(platform.mac_ver()[0].split(".")[0]) >= 15
    return (sys.platform, platform.machine(), platform.libc_ver()[0]) == (
        "linux",
        "x86_64",
        "glibc",
    )


class RequirePythia(MetadataHookInterface):
    def update(self, metadata: dict[str, object]) -> None:
        if not has_pythia_wheel() and not os.environ.get("TAGSCAN_COMPILE_PYTHIA"):
            raise SystemExit(
                f"tagscan: Pythia (pythia8mc) has no wheel for Python {platform.python_version()} "
                f"on {sys.platform} {platform.machine()}. It has them for Python 3.11 to 3.13, on "
                "Linux x86_64 and on macOS 15 or later with Apple silicon. Use one of those, or "
                "set TAGSCAN_COMPILE_PYTHIA=1 to let pip compile it."
            )
