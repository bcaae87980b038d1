"""The bundled example circuits."""

from importlib.util import find_spec
from pathlib import Path

from cogwire.errors import InputError, format_unknown


def get_directory() -> Path:
    """Return the `circuits` directory of a checkout, or else the installed copy."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "engine" / "cogwire").is_dir():
        return checkout / "circuits"
    return Path(next(iter(find_spec("cogwire_circuits").submodule_search_locations))).resolve()  # type: ignore[union-attr,arg-type]


def list_examples() -> dict[str, Path]:
    paths = sorted(get_directory().glob("*.toml"))
    return {path.stem: path for path in paths if not path.match("exercise_*")}


def list_exercises() -> dict[str, Path]:
    """Return the circuits that state a task. Their expectation fails until it is solved."""
    return {path.stem: path for path in sorted(get_directory().glob("exercise_*.toml"))}


def is_example(path: Path | None) -> bool:
    """A symbolic link to an example does not count: its relative paths name the files beside the link."""
    return path is not None and path.parent.resolve() == get_directory()


def find_circuit(name: str) -> Path:
    """Return the file for `name`, which is a path or the name of an example or exercise."""
    if (path := Path(name)).is_file():
        return path
    if name in (bundled := list_examples() | list_exercises()):
        return bundled[name]
    if path.suffix or len(path.parts) > 1 or path.exists():
        raise InputError("there is no such circuit file; check the path", file=path)
    if (path := Path(f"{name}.toml")).is_file():
        return path
    raise InputError(format_unknown("file or example", name, bundled))
