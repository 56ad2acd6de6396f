"""Input past a limit is refused by a real server that has little memory to spare."""

import io
import resource
import sys
import zipfile

import httpx2
import psutil
import pytest
from PIL import Image

from app.web.dependencies import LOGIN_COOKIE

SPARE_BYTES = 400_000_000


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in members.items():
            with archive.open(name, "w") as file:
                file.writelines(pieces)
    return buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process's memory")
def test_oversized_input_is_refused_under_a_memory_cap(server, study, login_secret):
    png = io.BytesIO()
    Image.new("1", (22_000, 22_000)).save(png, "PNG")
    names = [f"{category}/{number}.png" for category in ("cat", "dog") for number in range(4)]
    uploads = {
        "megapixels": zip_of({name: [png.getvalue()] for name in names}),
        "limit of 100 MB": zip_of({name: [bytes(1_000_000)] * (500 if name == names[0] else 1) for name in names}),
    }
    cap = psutil.Process(server.process.pid).memory_info().data + SPARE_BYTES
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))

    with httpx2.Client(base_url=server.url, cookies={LOGIN_COOKIE: login_secret}, timeout=120) as client:
        for cause, archive in uploads.items():
            response = client.post("/studies/new/images", data={"title": "Large"}, files={"images": ("a.zip", archive)})
            assert cause in response.text
        assert client.post("/api/v1/studies", content=bytes(2_000_000)).status_code == 413
        assert client.post(
            "/api/v1/studies", content=b"[" * 900_000, headers={"content-type": "application/json"}
        ).is_client_error
        assert len(client.get("/api/v1/studies").json()["items"]) == 1
