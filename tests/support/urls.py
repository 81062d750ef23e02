"""Places as a user types them for `qanat copy` and the Python API."""

from urllib.parse import quote

from tests.support.databases import JDBC_SCHEMES, Database


def url_of(database: Database, *, host: str | None = None, has_password: bool = True) -> str:
    if database.server is None:
        return str(database.path)
    login = database.user + (f":{quote(database.password, safe='')}" if has_password else "")
    address = f"{host or database.server.host}:{database.server.port}"
    return f"{JDBC_SCHEMES[database.kind]}://{login}@{address}/{database.name}"
