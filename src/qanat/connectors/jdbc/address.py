"""A JDBC URL, taken apart. Each dialect's `settings.py` says what its parameters mean."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import TypeVar
from urllib.parse import unquote, unquote_plus

from qanat.connectors.options import OptionError
from qanat.data.zones import full_zone_name, zone_named
from qanat.model.confinement import Confinement

T = TypeVar("T")
CONNECT_SECONDS = 30
KEEPALIVE_IDLE_SECONDS = 30
KEEPALIVE_INTERVAL_SECONDS = 10
KEEPALIVE_COUNT = 6


class Product(StrEnum):
    """Each value is the name of its package."""

    MYSQL = "mysql"
    POSTGRES = "postgres"
    SQLITE = "sqlite"
    DUCKDB = "duckdb"
    GENERIC = "generic"
    """Any other, through SQLAlchemy."""

    @property
    def is_file(self) -> bool:
        return self in (Product.SQLITE, Product.DUCKDB)


_PRODUCTS = {
    "mysql": Product.MYSQL,
    "mariadb": Product.MYSQL,
    "postgresql": Product.POSTGRES,
    "sqlite": Product.SQLITE,
    "duckdb": Product.DUCKDB,
}
_PORTS = {Product.MYSQL: 3306, Product.POSTGRES: 5432}
_SHAPE = "jdbc:mysql://host:3306/database, jdbc:postgresql://host:5432/database or jdbc:sqlite:path"
_SERVER = re.compile(r"(?:(?:failover|sequential|loadbalance|replication):)?//(?:(.*)@)?([^/]*)(?:/(.*))?", re.DOTALL)
_PLAIN_URL = re.compile(r"(?i)(?:(postgres)(?:ql)?|(mysql|mariadb))(?:\+\w+)?(?=://)|(sqlite|duckdb)(?=:)")
_HOST = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.${}-]*))(?::(\d{1,5}))?")

SECRET_NAME = "password|passwd|pwd|passcode|secret|token|(?:private|encryption)_?key|credentials|odbc_connect"
_OTHER_SECRETS = (
    rf"(?i)(?:{SECRET_NAME})\s*=([^&]*)",
    rf"(?i);[^;=]*(?:{SECRET_NAME})\s*=\s*([^;]*)",
    rf"(?i)(?:{SECRET_NAME})\s*=\s*\{{((?:[^}}]|\}}\}})*+)",
    r'(?is)^\s*jdbc:oracle:\w+:[^/@]+/"?(.*?)"?@(?!.*@)',
    r"(?is)^\s*sqlalchemy:[\w+]*://[^:/@?]*:([^@]*)@",
)


@dataclass(frozen=True)
class Address:
    product: Product
    hosts: tuple[tuple[str, int], ...]
    database: str | None
    """For SQLite and DuckDB, the file."""
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    parameters: Mapping[str, str] = field(default_factory=dict, repr=False)
    connect_seconds: float = CONNECT_SECONDS
    scheme: str = ""
    """It says which Java driver the parameters were written for."""
    is_trusted: bool = False
    """An administrator gave both it and the SQL that runs there."""
    dialect: str = ""
    """SQLAlchemy's name for it and its driver, such as `oracle+oracledb`. Then a port of 0 is the driver's choice."""
    locator: str = field(default="", repr=False)
    """What that driver takes in place of a host: Oracle's descriptor, or SQL Server's host with its instance."""

    @property
    def confinement(self) -> Confinement:
        return Confinement() if self.is_trusted else Confinement.from_environment()

    @property
    def server(self) -> str:
        hosts = ((f"[{host}]" if ":" in host else host, port) for host, port in self.hosts)
        return ",".join(f"{host}:{port}" if port else host for host, port in hosts)

    def __str__(self) -> str:
        place = f"{self.server}/{self.database or ''}" if self.hosts else self.database
        return f"{self.dialect or self.product} {place}"


def jdbc_url(url: str) -> str:
    """A named connection's URL may be spelled as other clients spell it."""
    if plain := _PLAIN_URL.match(url := url.strip()):
        return f"jdbc:{'postgresql' if plain[1] else plain[2] or plain[3]}{url[plain.end() :]}"
    return url


@lru_cache(maxsize=16)  # Planning one job asks for it dozens of times.
def parse_url(url: str) -> Address:
    """Errors never repeat the URL, which may hold a password."""
    if not (start := re.match(r"(?:jdbc:|(?=sqlalchemy:))([\w-]+):", url := url.strip(), re.IGNORECASE)):
        raise OptionError("this is not a JDBC URL", "url", fix=f"write {_SHAPE}")
    if (product := _PRODUCTS.get(start[1].lower())) is None:
        from qanat.connectors.jdbc.generic.settings import address_of  # It imports this module.

        return address_of(start[1].lower(), url[start.end() :])
    place, _, query = url[start.end() :].partition("?")
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    decode = unquote_plus if product is Product.POSTGRES else unquote  # As its JDBC driver does.
    parameters = {unquote(name): decode(value) for name, _, value in pairs}
    if product.is_file:
        return Address(product, (), _file(place, product), parameters=parameters)
    if product is Product.POSTGRES and "/" not in place:
        place = f"//localhost/{place}"
    if not (server := _SERVER.fullmatch(place)):
        raise OptionError("this JDBC URL names no server", "url", fix=f"write {_SHAPE}")
    user, _, password = (server[1] or "").partition(":")
    hosts = tuple(_host(text, _PORTS[product]) for text in server[2].split(","))
    database, account = unquote(server[3] or "") or None, (unquote(user) or None, unquote(password) or None)
    return Address(product, hosts, database, *account, parameters, scheme=start[1].lower())


def secrets_in(url: str) -> list[str]:
    """As written and as decoded. Works on any text, so that even a URL that is refused is masked."""
    found = re.findall(r"(?i)password\d?=([^&]*)", url) + re.findall(r"//[^:/@?]*:([^?]*)@", url)
    found += [secret for pattern in _OTHER_SECRETS for secret in re.findall(pattern, url)]
    found += [secret.replace("}}", "}") for secret in found if "}}" in secret]
    return [*found, *map(unquote, found), *map(unquote_plus, found)]


def _host(text: str, default_port: int) -> tuple[str, int]:
    if not (host := _HOST.fullmatch(text.strip())) or not 0 < int(host[3] or default_port) < 65536:
        raise OptionError("the host or port of this JDBC URL is malformed", "url", fix=f"write {_SHAPE}")
    return host[1] or host[2] or "localhost", int(host[3] or default_port)


def _file(place: str, product: Product) -> str:
    path = unquote(place.removeprefix("file:")) if place.startswith("file:") else place
    if path in ("", ":memory:"):
        raise OptionError("a database in memory would vanish with its task", "url", fix=f"write jdbc:{product}:path")
    return re.sub("^//+", "/", path)


class Parameters:
    """A driver's parameters, in any letter case. It notes which were read, so that the rest can be reported."""

    def __init__(self, address: Address, without_effect: Collection[str]) -> None:
        self._values = {name.lower(): (name, value) for name, value in address.parameters.items()}
        self._known = {name.lower() for name in (*without_effect, "user", "password")}

    def text(self, *names: str) -> str | None:
        self._known.update(name.lower() for name in names)
        return next((self._values[name.lower()][1] for name in names if name.lower() in self._values), None)

    def flag(self, name: str) -> bool | None:
        return self.choice(
            name, {"true": True, "yes": True, "1": True, "": True, "false": False, "no": False, "0": False}
        )

    def choice(self, name: str, meanings: Mapping[str, T]) -> T | None:
        if (value := self.text(name)) is None:
            return None
        for spelling, meaning in meanings.items():
            if spelling.lower() == value.lower():
                return meaning
        raise self.refusal(name, f"is {value!r}", f"use one of {', '.join(filter(None, meanings))}")

    def seconds(self, name: str, units_a_second: int) -> float | None:
        """None also for 0, which in JDBC means no limit."""
        if (value := self.text(name)) is not None and not re.fullmatch(r"[0-9]{1,9}", value):
            raise self.refusal(name, f"is {value!r}", "give a whole number")
        return int(value or 0) / units_a_second or None

    def zone(self, *names: str) -> str | None:
        name = self.text(*names)
        if name is None or name.upper() in ("SERVER", "LOCAL", "AUTO", "DISABLE"):
            return None
        if zone_named(name := full_zone_name(name)) is None:
            raise self.refusal(names[0], f"names the unknown zone {name!r}", "use one such as Asia/Shanghai or +08:00")
        return name

    def refuse(self, name: str, fix: str) -> None:
        if self.text(name):
            raise self.refusal(name, "names Java code, which Qanat cannot run", fix)

    def refusal(self, name: str, cause: str, fix: str) -> OptionError:
        return OptionError(f"the driver parameter {name} {cause}", "url", fix=fix)

    def unread(self) -> tuple[str, ...]:
        return tuple(name for key, (name, _) in self._values.items() if key not in self._known)
