"""The operator's settings, from `TMINUS_*` environment variables. A store's own are in `domain.settings`."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, AnyHttpUrl, AnyUrl, Field, SecretStr, UrlConstraints, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from tminus.domain.addresses import read_allowances
from tminus.domain.refusal import Refusal

SmtpUrl = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["smtp", "smtps"], host_required=True)]
ArtifactsUrl = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["s3"], host_required=True)]


def _allowances(text: str) -> str:
    read_allowances(text)
    return text


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TMINUS_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("tminus"))
    database_url: SecretStr | None = None
    smtp_url: SmtpUrl | None = Field(default=None, repr=False)
    artifacts_url: ArtifactsUrl | None = None
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    model: str | None = None
    search_by_meaning: bool = True
    public_url: AnyHttpUrl | None = None
    metrics_token: Annotated[SecretStr, Field(min_length=16)] | None = None
    log_level: Literal["warning", "info"] = "warning"
    allow_private: Annotated[str, AfterValidator(_allowances)] = ""
    allowed_hosts: str = ""

    @property
    def folder(self) -> Path:
        return self.home.expanduser().resolve()


def read_config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        first = error.errors()[0]
        # The value stays out of the message: it may hold a password.
        raise Refusal(f"TMINUS_{str(first['loc'][0]).upper()} is not valid: {first['msg']}.") from None
