"""The service's settings: MASTERYSTREAM_* variables, which a command's flags override."""

import shlex
from ipaddress import ip_address
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from masterystream.core.errors import MasteryError

Output = Literal["beliefs", "mastery", "recommendations", "dead-letters"]
OUTPUTS: tuple[Output, ...] = get_args(Output)

_TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+$", max_length=200)]


class Topics(NamedTuple):
    answers: str
    forwarded: str
    state: str
    config: str
    outputs: dict[Output, str]  # those switched on

    @property
    def inputs(self) -> tuple[str, str]:
        return self.answers, self.forwarded

    @property
    def written(self) -> list[str]:
        return [self.forwarded, self.state, *self.outputs.values()]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MASTERYSTREAM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    app_id: _TopicName = "masterystream"
    answers_topic: _TopicName | None = None
    outputs: Annotated[tuple[Output, ...], NoDecode] = OUTPUTS
    partitions: int = Field(12, ge=1, le=1024)
    retention_days: int = Field(30, ge=1)
    cache_mb: float = Field(512, ge=0)
    session_timeout: float = Field(8, gt=0, le=300)
    learn: bool = True

    kafka: str = "localhost:9092"
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_token_command: SecretStr | None = None
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    # Not lz4 by default, which aiokafka runs at a level that costs six times as much.
    kafka_compression: Literal["snappy", "gzip", "lz4", "zstd", "none"] = "snappy"

    redis: SecretStr = SecretStr("redis://localhost:6379")

    http_host: str = "127.0.0.1"
    http_port: int | None = Field(None, ge=0, le=65535)
    http_token: SecretStr | None = None

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Settings from the environment and the flags that were given, with every fault in one message."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            faults = [
                "".join(f"MASTERYSTREAM_{str(name).upper()}: " for name in fault["loc"][:1])
                + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
            ]
            raise MasteryError("; ".join(faults) + ".") from None

    @field_validator("outputs", mode="before")
    @classmethod
    def _split_outputs(cls, value: object) -> object:
        if isinstance(value, str):
            return () if value == "none" else value.replace(",", " ").split()
        return value

    @field_validator("kafka")
    @classmethod
    def _check_servers(cls, servers: str) -> str:
        for server in servers.split(","):
            host, _, port = server.strip().rpartition(":")
            if not (host and port.isdecimal() and int(port) < 65536) or "/" in host or "@" in host:
                raise ValueError("give host:port, or several with commas between, with no scheme or password")
        return servers

    @field_validator("kafka_token_command")
    @classmethod
    def _check_command(cls, command: SecretStr | None) -> SecretStr | None:
        if command and not shlex.split(command.get_secret_value()):  # which also refuses an open quotation
            raise ValueError("give a program and its arguments")
        return command

    @field_validator("redis")
    @classmethod
    def _check_url(cls, secret: SecretStr) -> SecretStr:
        # A bare / ? or # in a password makes part of it the host or the port, which errors would then quote.
        try:
            url = urlsplit(secret.get_secret_value())
            sound = "@" not in url.path + url.query and not url.fragment
            if url.scheme in ("redis+sentinel", "rediss+sentinel"):
                hosts = [urlsplit(f"//{each}") for each in url.netloc.rpartition("@")[2].split(",")]
                sound &= all(host.hostname and host.port != 0 for host in hosts) and len(url.path) > 1
            else:
                sound &= url.port != 0 and url.scheme in ("redis", "rediss", "unix")
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(
                "give redis://[user:password@]host:port, or rediss:// for TLS, or "
                "redis+sentinel://[user:password@]host:port,host:port/name, "
                "with punctuation in the password percent-encoded"
            )
        return secret

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        protocol = self.kafka_security_protocol
        credentials = [protocol.startswith("SASL"), bool(self.kafka_username), bool(self.kafka_password)]
        token = [self.kafka_sasl_mechanism == "OAUTHBEARER", bool(self.kafka_token_command)]
        if any(token):
            if not all(token) or credentials != [True, False, False]:
                raise ValueError(
                    "A token needs MASTERYSTREAM_KAFKA_SASL_MECHANISM=OAUTHBEARER, "
                    "MASTERYSTREAM_KAFKA_TOKEN_COMMAND, MASTERYSTREAM_KAFKA_SECURITY_PROTOCOL set to "
                    "SASL_SSL or SASL_PLAINTEXT, and no username or password"
                )
        elif any(credentials) and not all(credentials):
            raise ValueError(
                "SASL needs MASTERYSTREAM_KAFKA_USERNAME, MASTERYSTREAM_KAFKA_PASSWORD, and "
                "MASTERYSTREAM_KAFKA_SECURITY_PROTOCOL set to SASL_SSL or SASL_PLAINTEXT"
            )
        if (self.kafka_ca_file or self.kafka_cert_file) and not protocol.endswith("SSL"):
            raise ValueError("Certificates need MASTERYSTREAM_KAFKA_SECURITY_PROTOCOL set to SSL or SASL_SSL")
        if self.answers_topic in [self.topic(role) for role in ("forwarded", "state", "config", *OUTPUTS)]:
            raise ValueError(f"The app writes to {self.answers_topic}, so it cannot be the answers topic too")
        return self

    def topic(self, role: str) -> str:
        if role == "answers" and self.answers_topic:
            return self.answers_topic
        return f"{self.app_id}.{role}"

    @property
    def topics(self) -> Topics:
        outputs = {output: self.topic(output) for output in self.outputs}
        return Topics(
            self.topic("answers"), self.topic("forwarded"), self.topic("state"), self.topic("config"), outputs
        )

    @property
    def redis_address(self) -> str:
        """Where Redis is, without the credentials."""
        url = urlsplit(self.redis.get_secret_value())
        return url.netloc.rpartition("@")[2] or url.path

    @property
    def http_on_loopback(self) -> bool:
        try:
            return ip_address(self.http_host).is_loopback
        except ValueError:
            return self.http_host == "localhost"
