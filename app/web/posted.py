"""Reading forms that carry files."""

import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import FormData, UploadFile

from app.processes.scratch import scratch_folder
from app.studies.images.image_uploads import ZipOnDisk
from ml.errors import RefusedError


def posted_text(form: FormData, name: str) -> str:
    value = form.get(name, "")
    return value.strip() if isinstance(value, str) else ""


def posted_files(form: FormData, name: str) -> list[UploadFile]:
    """List the chosen files. A file control with nothing chosen still sends a part, with no name."""
    return [each for each in form.getlist(name) if isinstance(each, UploadFile) and each.filename]


def file_name(file: UploadFile) -> str:
    return "".join(each for each in unicodedata.normalize("NFC", file.filename or "") if each.isprintable())[-200:]


@contextmanager
def posted_zip(form: FormData) -> Iterator[ZipOnDisk]:
    """Copy the uploaded zip to where a helper process can open it, since the upload's own file has no name."""
    if not (files := posted_files(form, "images")):
        raise RefusedError("Choose a zip of images.")
    with scratch_folder() as folder:
        with (folder / "images.zip").open("wb") as copy:
            shutil.copyfileobj(files[0].file, copy)
        yield ZipOnDisk(folder / "images.zip", file_name(files[0]))
