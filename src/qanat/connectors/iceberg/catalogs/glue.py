"""A catalog in AWS Glue. It is reached with the same credentials as the bucket."""

from __future__ import annotations

from botocore import exceptions as boto
from botocore.config import Config
from botocore.credentials import create_credential_resolver
from botocore.session import Session
from pyiceberg.catalog.glue import GlueCatalog, _register_glue_catalog_id_with_glue_client

from qanat.connectors.iceberg.catalogs.base import ANSWER_SECONDS, CONNECT_SECONDS, OwnCatalog
from qanat.connectors.iceberg.settings import CatalogSettings
from qanat.connectors.iceberg.tables.files import Files
from qanat.connectors.storage.aws_credentials import ask_only
from qanat.model.confinement import Confinement

_BUSY = ("ThrottlingException", "OperationTimeoutException", "InternalServiceException")


class Catalog(OwnCatalog, GlueCatalog):
    def __init__(self, settings: CatalogSettings, files: Files) -> None:
        connection = settings.bucket("any")
        connection.stay_within(Confinement.from_environment())
        own = connection.settings()
        region = settings.passed_on.get("glue.region") or own.region
        session = Session()
        ask_only(connection.metadata_sources, session, create_credential_resolver, region)
        client = session.create_client(
            "glue",
            region,
            endpoint_url=settings.passed_on.get("glue.endpoint"),
            aws_access_key_id=own.access_key,
            aws_secret_access_key=own.secret_key,
            aws_session_token=own.session_token,
            config=Config(
                connect_timeout=CONNECT_SECONDS, read_timeout=ANSWER_SECONDS, retries={"total_max_attempts": 1}
            ),
        )
        if catalog_id := settings.passed_on.get("glue.id"):
            _register_glue_catalog_id_with_glue_client(client, catalog_id)
        super().__init__(settings, files, client=client)

    @staticmethod
    def may_pass(error: Exception) -> bool:
        if isinstance(error, boto.ClientError):
            status = error.response["ResponseMetadata"].get("HTTPStatusCode", 500)
            return bool(status >= 500 or error.response["Error"].get("Code") in _BUSY)
        return isinstance(error, boto.ConnectionError | boto.HTTPClientError) and not isinstance(error, boto.SSLError)
