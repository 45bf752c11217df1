"""URLs, and keeping their secrets out of all that is stored or shown."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

FILE_SCHEMES = ("s3", "iceberg")
SECRET_OPTION = re.compile(r"[\w.]*(password|passwd|pwd|secret|token|private_?key)\w*=(?P<value>.*)", re.IGNORECASE)


def scheme_of(place: str) -> str | None:
    """A URL's scheme without SQLAlchemy's driver: postgresql for postgresql+psycopg://."""
    found = re.match(r"([a-z][a-z0-9]*)(\+\w+)?://", place, re.IGNORECASE)
    return found[1].lower() if found else None


def is_database(place: str) -> bool:
    return scheme_of(place) not in (None, *FILE_SCHEMES)


@dataclass(frozen=True)
class Login:
    """A database's URL, taken apart."""

    scheme: str
    user: str
    location: str
    options: list[str]
    password: str = field(repr=False)
    secret_options: list[str] = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "Login":
        """A password is pasted as it is, and may hold @, / or ?."""
        rest = url.partition("://")[2]
        before_options = re.split(r"\?(?=[\w.]+=[^@]*$|[\w.]*(?:user|password)=)", rest, maxsplit=1)[0]
        login = "" if rest.startswith("/") else before_options.rpartition("@")[0]
        location, _, query = rest.removeprefix(f"{login}@").partition("?")
        user, _, password = login.partition(":")
        options = [option for option in query.split("&") if option]
        secret_options = [option for option in options if SECRET_OPTION.fullmatch(option)]
        return cls(
            scheme=str(scheme_of(url)),
            user=user,
            location=location,
            options=[option for option in options if option not in secret_options],
            password=unquote(password),
            secret_options=secret_options,
        )

    @property
    def has_secrets(self) -> bool:
        return bool(self.password or self.secret_options)

    def public_url(self) -> str:
        return self._url(self.user, self.options)

    def private_url(self) -> str:
        login = f"{self.user}:{quote(self.password, safe='')}" if self.password else self.user
        return self._url(login, [*self.options, *self.secret_options])

    def redacted(self, message: str) -> str:
        """A driver's message without the secrets, as it may quote the URL."""
        values = [option.partition("=")[2] for option in self.secret_options]
        for secret in filter(None, [self.password, quote(self.password, safe=""), *values, *map(unquote, values)]):
            message = message.replace(secret, "***")
        return message

    def _url(self, login: str, options: list[str]) -> str:
        query = f"?{'&'.join(options)}" if options else ""
        return f"{self.scheme}://{login}{'@' if login else ''}{self.location}{query}"
