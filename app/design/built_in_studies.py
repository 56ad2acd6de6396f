"""The study files that come with eyetoeye, which are in `builtin/`."""

from importlib.resources import files

from app.design.definition import Definition, from_toml
from app.errors import NotFoundError

# What `eyetoeye demo` runs, and what New study offers first.
DEMO_STUDY = "polygons"


def builtin_files() -> dict[str, bytes]:
    folder = files("app.design") / "builtin"
    return {file.name.removesuffix(".toml"): file.read_bytes() for file in sorted(folder.iterdir(), key=str)}


def builtin(name: str) -> Definition:
    documents = builtin_files()
    if name not in documents:
        raise NotFoundError(f"There is no built-in study called {name!r}. There are: {', '.join(documents)}.")
    return from_toml(documents[name])
