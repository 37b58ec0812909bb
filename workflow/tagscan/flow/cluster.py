"""What Snakemake's SLURM executor cannot find out for itself."""

import re
import subprocess
from typing import Any


def choose_status_command(executor_settings: Any) -> None:
    """Ask `squeue` where SLURM keeps no accounts: `sacct` would fail for ever, and never say so."""
    if getattr(executor_settings, "status_command", None) != "sacct":
        return
    shown = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    if re.search(r"(?m)^AccountingStorageType\s*=\s*(accounting_storage/none|\(null\))", shown):
        executor_settings.status_command = "squeue"
