"""What, besides its settings and inputs, decides a step's numbers: code, libraries and files."""

import ast
import glob
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs

from tagscan.fields import KeyFault, Settings

PACKAGE = Path(__file__).resolve().parent
# In a checkout the workflow surrounds the package; a wheel installs it alongside.
WORKFLOW = (
    PACKAGE.parents[1] if PACKAGE.parent.name == "workflow" else PACKAGE.parent / "tagscan_workflow"
)
_NUMERICAL = {"awkward", "fastjet", "matplotlib", "numba", "numpy", "particle", "scipy", "vector"}
_PLUMBING = {"tagscan", "tagscan.fingerprints", "tagscan.flow.job"}
_REMEMBERED = Path(".snakemake/tagscan/checksums")
_HOW_SUMMARISED = sys.version.encode() + Path(__file__).read_bytes()
_SETTLED_NS = 2 * 10**9  # Within a file system's clock tick, a second edit would leave no trace.


def digest(*parts: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@cache
def versions(*libraries: str) -> dict[str, str]:
    """The version of each of these libraries that is installed."""
    found = {}
    for library in libraries:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


@cache
def fingerprint(script: str, modules: frozenset[str]) -> str:
    """A hash of a rule's script, these modules, all that they import, and numerical libraries."""
    path = WORKFLOW / "scripts" / f"{script}.py"
    files = {path, *source_files({*modules, *_read(path)[1]})}
    libraries = _NUMERICAL & {name.partition(".")[0] for file in files for name in _read(file)[1]}
    pages = [file.with_suffix(".html") for file in sorted(files)]  # a module's template
    texts = [page.read_text(encoding="utf-8") for page in pages if page.exists()]
    return digest(code_digest(files), texts, versions(*sorted(libraries)))


def checksums(paths: Iterable[Path]) -> list[str]:
    """The SHA-256 of each file, which is read only once while it is unchanged."""
    with ThreadPoolExecutor(8) as readers:
        return list(readers.map(_checksum, paths))


def _checksum(path: Path) -> str:
    # An edit may keep the size and restore the date, but never the time of the last change.
    stat = path.stat()
    state = (str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = _REMEMBERED / digest(state)
    with suppress(OSError):
        if len(known := note.read_text()) == 64:
            return known
    settled = time.time_ns() - stat.st_ctime_ns > _SETTLED_NS
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        with suppress(OSError):
            _REMEMBERED.mkdir(parents=True, exist_ok=True)
            note.write_text(found)
    return found


def own_code(path: str) -> str:
    """Of what an import path names, once imported: an installed package's version; or else a hash
    of the user's module and of all that it imports."""
    module = path.rpartition(".")[0]
    package = sys.modules[module.partition(".")[0]]
    origin = Path(next(iter(getattr(package, "__path__", [package.__file__]))))
    version = getattr(package, "__version__", None)
    if version and origin.parent.name in ("site-packages", "dist-packages"):
        return str(version)
    return code_digest(source_files([module]))


def own_files(patterns: Iterable[str], key: str = "files") -> list[str]:
    """The checksums of the data files that a study declares for a user's code."""
    paths = []
    for pattern in patterns:
        if not (found := sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))):  # noqa: PTH207
            raise KeyFault(key, f"no file '{pattern}' (paths start at the working folder)")
        paths += found
    return checksums(map(Path, paths))


def words_in(module: str) -> set[str]:
    """The attributes and texts in a user's module and in theirs that it imports."""
    files = (file for file in source_files([module]) if not file.is_relative_to(PACKAGE))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    return texts | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def modules_of(settings: Any) -> Iterator[str]:
    """The modules that define these settings and all within them. Registries load them by name."""
    if isinstance(settings, Settings):
        yield type(settings).__module__
    if isinstance(settings, Settings | dict):
        for value in dict(settings).values():
            yield from modules_of(value)


def code_digest(files: Iterable[Path]) -> str:
    """A hash of these files' code, whatever their layout, comments and docstrings."""
    return digest(sorted(_read(file)[0] for file in files))


def source_files(modules: Iterable[str]) -> set[Path]:
    """The files of these modules, and of all that they import from tagscan or the user's code."""
    waiting, seen, files = set(modules), set(_PLUMBING), set()
    homes = {top: _home(top) for top in {name.partition(".")[0] for name in waiting} | {"tagscan"}}
    # Beside a user's own module lie more of their own; beside an installed one, libraries.
    own = [home for home in homes.values() if home and "-packages" not in home.name]
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        waiting.add(name.rpartition(".")[0] or name)
        for home in filter(None, (homes.get(name.partition(".")[0]), *own)):
            stem = f"{home}/{name.replace('.', '/')}"  # as text, since most names are no file
            for file in map(Path, filter(os.path.isfile, (f"{stem}.py", f"{stem}/__init__.py"))):
                files.add(file)
                package = name if file.stem == "__init__" else name.rpartition(".")[0]
                waiting |= {_absolute(imported, package) for imported in _read(file)[1]}
    return files


def _home(top: str) -> Path | None:
    """The folder that holds a top-level module, if that is loaded and is not Python's own."""
    module = None if top in sys.stdlib_module_names else sys.modules.get(top)
    place = next(iter(getattr(module, "__path__", ())), getattr(module, "__file__", None))
    return Path(place).resolve().parent if place else None


def _absolute(name: str, package: str) -> str:
    level = len(name) - len(name.lstrip("."))
    return f"{package.rsplit('.', level - 1)[0]}.{name[level:]}".strip(".") if level else name


def _read(file: Path) -> tuple[str, set[str]]:
    return _parsed(file.read_bytes())


@cache
def _parsed(text: bytes) -> tuple[str, set[str]]:
    """`_summary`, which the user's cache keeps, since every run needs it for hundreds of files."""
    name = hashlib.sha256(_HOW_SUMMARISED + text).hexdigest()
    note = platformdirs.user_cache_path("tagscan") / "code" / name
    with suppress(OSError, ValueError):
        code, names = json.loads(note.read_text())
        return code, set(names)
    code, names = _summary(text)
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps([code, sorted(names)]))
    return code, names


def _summary(text: bytes) -> tuple[str, set[str]]:
    """A hash of the code, and the names that it imports anywhere."""
    tree, names = ast.parse(text), set()
    waiting: list[Any] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            start = "." * node.level + (f"{node.module}." if node.module else "")
            names |= {start + alias.name for alias in node.names if alias.name != "*"}
            names |= {start.removesuffix(".")} if node.module else set()
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            if block := getattr(node, field, None):
                block[:] = [statement for statement in block if not _is_text(statement)]
                waiting += block
    return digest(ast.unparse(tree)), names


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
