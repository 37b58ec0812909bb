"""Open a table in whichever format its first bytes show."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tagscan.errors import UserError
from tagscan.fields import KeyFault
from tagscan.ntuples.base import Ntuple


@contextmanager
def opened(path: Path, tree: str | None = None) -> Iterator[Ntuple]:
    """The table in a file. Any fault within the block is a UserError that names the file."""
    try:
        with path.open("rb") as file:
            start = file.read(8)
        if start.startswith(b"root\0"):
            from tagscan.ntuples.root import open_root as open_table
        elif start.startswith(b"\x89HDF"):
            from tagscan.ntuples.hdf5 import open_hdf5 as open_table
        elif tree is not None:
            raise UserError(f"only ROOT and HDF5 files have trees, so '{tree}' names nothing")
        elif start.startswith(b"PAR1"):
            from tagscan.ntuples.parquet import open_parquet as open_table
        elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x93NUMPY")):
            raise UserError("is a workbook or an archive. Save the table as CSV or Parquet.")
        else:
            from tagscan.ntuples.text import open_text as open_table
        with open_table(path, tree) as table:
            yield table
    except KeyFault:
        raise
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = isinstance(error, OSError) and error.strerror
        raise UserError(f"{path}: {cause or f'is truncated or damaged: {error}'}") from error
