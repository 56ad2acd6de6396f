"""Stand-ins for photographs, and `eyetoeye study` on a folder of them."""

import io
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from typer.testing import CliRunner

from app.design.definition import Stimuli
from app.main import cli as commands
from tests.studies.samples import saved

SIDE_PX = 64
CATEGORIES = ("cat", "dog")
OWN_IMAGES = Stimuli(set="images")


def photo(*name):
    """A PNG that differs for every name. As in a photograph, its amplitudes fall with spatial frequency."""
    chance = np.random.default_rng(zlib.crc32(repr(name).encode()))
    frequencies = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE_PX)] * 2)) + 1 / SIDE_PX
    planes = np.fft.ifft2(np.fft.fft2(chance.normal(size=(3, SIDE_PX, SIDE_PX))) / frequencies).real
    levels = chance.uniform(90, 160, 3) + chance.uniform(25, 50) * planes.transpose(1, 2, 0) / planes.std()
    return saved(Image.fromarray(levels.clip(0, 255).astype(np.uint8)))


def opened(png):
    return Image.open(io.BytesIO(png))


def blurred(png):
    return saved(opened(png).filter(ImageFilter.GaussianBlur(1.5)))


def mirrored(png):
    return saved(opened(png).transpose(Image.Transpose.FLIP_LEFT_RIGHT))


def photos(pattern, numbers, change=lambda png: png, shoot=""):
    """By path. A category and a number give the same photograph each time, unless `shoot` differs."""
    return {
        pattern.format(category=category, number=number): change(photo(shoot, category, number))
        for category in CATEGORIES
        for number in numbers
    }


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)


def study_command(*args):
    """In this process, which spares each call its imports."""
    return CliRunner().invoke(commands, ["study", *map(str, args)], catch_exceptions=False).stdout


def checked(images: Path, folder: Path, *options):
    """What `eyetoeye study check` says of a new study of these images."""
    study_command("new", folder, "--images", images)
    return study_command("check", folder, *options)
