from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.postgres.catalog import PostgresCatalog
from qanat.connectors.jdbc.postgres.loading import PostgresLoader
from qanat.connectors.jdbc.postgres.reading import read
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.connectors.jdbc.postgres.storing import as_stored

DIALECT = Dialect(PostgresSession, PostgresCatalog, read, PostgresLoader, as_stored)
