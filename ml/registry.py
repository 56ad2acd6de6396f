"""Lists of named things, such as stimulus sets or measures, to which an installed package can add."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple, Protocol

from ml.errors import BrokenPackageError


class Option(NamedTuple):
    """A setting that an entry owns. The study file's checks, the form and the manual's tables are made from it."""

    name: str
    type: Any
    """An annotation that pydantic can check, such as `int` or `Literal["pad", "crop"]`."""
    help: str
    """A sentence that says what it does, and what happens without it."""


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Registry[Entry: Named](Mapping[str, Entry]):
    """Entries by name: the built-in ones in their order, then those of the entry point `group` by name."""

    def __init__(self, group: str, entry_type: type[Entry], built_in: Sequence[Entry]) -> None:
        self.group, self.entry_type, self.built_in = group, entry_type, built_in

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        entries = {entry.name: entry for entry in self.built_in}
        for point in sorted(entry_points(group=self.group), key=lambda point: point.name):
            entry = self._load(point)
            if entry.name in entries:
                # Otherwise installing a package could change what a stored study means.
                raise BrokenPackageError(f"{self._describe(point)} is called {entry.name!r}, and that name is taken.")
            entries[entry.name] = entry
        return entries

    def _load(self, point: EntryPoint) -> Entry:
        try:
            entry = point.load()
        except Exception as error:
            raise BrokenPackageError(f"{self._describe(point)} cannot be loaded: {error!r}") from error
        if not isinstance(entry, self.entry_type):
            raise BrokenPackageError(f"{self._describe(point)} should be a {self.entry_type.__name__}.")
        return entry

    def _describe(self, point: EntryPoint) -> str:
        return f"The entry point {point.value} in {self.group}"

    def __getitem__(self, name: str) -> Entry:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
