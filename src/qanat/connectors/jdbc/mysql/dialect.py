from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.mysql.catalog import MySqlCatalog
from qanat.connectors.jdbc.mysql.loading import MySqlLoader
from qanat.connectors.jdbc.mysql.reading import read
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.connectors.jdbc.mysql.storing import as_stored

DIALECT = Dialect(MySqlSession, MySqlCatalog, read, MySqlLoader, as_stored)
