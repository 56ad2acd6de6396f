"""Storing images, each under the hash of its pixels."""

from collections.abc import Callable, Iterable

from app.store.bulk import write_in_slices
from app.store.connection import Database, insert_new
from app.store.tables.studies import images


def store_pngs(
    database: Database, pngs: Iterable[tuple[str, bytes]], on_done: Callable[[int], None] = lambda done: None
) -> None:
    """Store PNGs, each given with its hash, and skip those that are already there."""
    rows = ({"hash": image_hash, "png": png} for image_hash, png in pngs)
    write_in_slices(
        database, rows, lambda connection, piece: connection.execute(insert_new(connection, images), piece), on_done
    )
