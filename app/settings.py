"""Settings, read from EYETOEYE_* environment variables."""

from pathlib import Path

import psutil
import sqlalchemy as sa
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import field_problems
from ml.errors import RefusedError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EYETOEYE_", env_ignore_empty=True)

    data_dir: Path = Path("eyetoeye-data")
    database_url: str | None = None
    public_url: str | None = Field(None, pattern=r"^https?://[^/\s]+/?$")
    trusted_proxies: str = "127.0.0.1,::1"
    # VGG-16's checkpoint is 1.6 GB, and training waits for the disk.
    checkpoint_interval_s: float = Field(300, gt=0)
    worker_timeout_s: float = Field(30, ge=1)
    request_memory_mb: int = Field(default_factory=lambda: min(4000, psutil.virtual_memory().total // 2_000_000), ge=50)
    # Where the keys that sign Prolific's links are published. Never a study's setting: study files arrive over the web.
    prolific_keys_url: str = Field("https://api.prolific.com/.well-known/study/jwks.json", pattern=r"^https?://\S+$")
    # The only sites that the server asks to grant SONA credit. Commas separate them, and * stands for any name.
    sona_sites: str = "https://*.sona-systems.com"

    @field_validator("data_dir")
    @classmethod
    def absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir / "eyetoeye.db"

    @property
    def sqlalchemy_url(self) -> str:
        url = self.database_url or sqlite_url(self.sqlite_file)
        scheme, _, rest = url.partition("://")
        return f"postgresql+psycopg://{rest}" if scheme in ("postgres", "postgresql") else url

    @property
    def runs_dir(self) -> Path:
        return self.data_dir / "runs"

    @property
    def weights_dir(self) -> Path:
        return self.data_dir / "weights"


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        lines = (line.partition(":") for line in field_problems(error))
        raise RefusedError("\n".join(f"EYETOEYE_{field.upper()}:{rest}" for field, _, rest in lines)) from None


def sqlite_url(path: Path) -> str:
    """The URL escapes a `?` or `%` in the path, which would otherwise name another file."""
    return sa.URL.create("sqlite", database=str(path)).render_as_string()
