"""An authority and its certificate for `localhost`, as PEM files and as Java's stores."""

import ssl
from pathlib import Path

from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, load_pem_private_key, pkcs12
from cryptography.x509 import load_pem_x509_certificate

from tests.support.certificates import issue_certificates
from tests.support.servers import PASSWORD


class Material:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.ca, self.cert, self.key = folder / "ca.pem", folder / "own.pem", folder / "own.key"
        self.key_store, self.trust_store = folder / "own.p12", folder / "trusted.p12"
        issue_certificates(self.ca, self.cert, self.key)
        self.private = load_pem_private_key(self.key.read_bytes(), None)
        ca, own = (load_pem_x509_certificate(path.read_bytes()) for path in (self.ca, self.cert))
        locked = BestAvailableEncryption(PASSWORD.encode())
        self.key_store.write_bytes(pkcs12.serialize_key_and_certificates(b"own", self.private, own, [ca], locked))
        self.trust_store.write_bytes(pkcs12.serialize_key_and_certificates(None, None, None, [ca], locked))

    @property
    def flags(self) -> tuple[object, ...]:
        return "--host", "localhost", "--tls-cert", self.cert, "--tls-key", self.key

    def client_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca)
