"""Settings, read from EYETOEYE_* environment variables."""

from pathlib import Path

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

    @field_validator("data_dir")
    @classmethod
    def absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @property
    def sqlalchemy_url(self) -> str:
        url = self.database_url or f"sqlite:///{self.data_dir / 'eyetoeye.db'}"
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
