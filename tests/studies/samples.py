"""Images, zips and trial files, made on the spot."""

import io
import json
import zipfile
import zlib

import numpy as np
from PIL import Image

from app.files.bundles import zip_bundle
from app.studies.images.decoding import Fitting
from app.studies.images.image_sets import read_image_set


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def noise(name, size=(8, 8)):
    """A PNG that differs for every name."""
    pixels = np.random.default_rng(zlib.crc32(name.encode())).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)
    return saved(Image.fromarray(pixels))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """From paths with their content. An image with none gets noise."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for path, content in (files if isinstance(files, dict) else dict.fromkeys(files)).items():
            archive.writestr(path, noise(path) if content is None else content)
    return buffer.getvalue()


def folders(*names, count=4):
    return dict.fromkeys(f"{name}/{number}.png" for name in names for number in range(count))


def image_set_of(files):
    """Its images can no longer be drawn."""
    with read_image_set(zip_bundle(io.BytesIO(zipped(files)), "a.zip"), Fitting(32), lambda *_: None) as image_set:
        return image_set


def post(client, path, files, **fields):
    """Send a form as the dashboard's script does, and give the last line of the answer."""
    response = client.post(path, data=fields, files=files, headers={"Accept": "application/x-ndjson"})
    return json.loads(response.text.splitlines()[-1])


def post_images(client, files, title="Pets", **fields):
    return post(client, "/studies/new/images", {"images": ("a.zip", zipped(files))}, title=title, size_px=32, **fields)


def post_trials(client, path, files, **fields):
    return post(client, path, [("trials", each) for each in files.items()], **fields)
