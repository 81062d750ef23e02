from contextlib import closing

import pytest

from tests.support.api import Api
from tests.support.cli import Qanat

ACCOUNT = "ops:open-sesame"


class Guarded:
    """A server with an account, and a token of each role under that role's name."""

    def __init__(self, qanat):
        self.qanat = qanat
        qanat.env["QANAT_AUTH"] = ACCOUNT
        self.account = Api.start(qanat)
        self.tokens = {role: self.new_token(role, role) for role in ("read", "submit", "admin")}
        self.nobody = Api(self.account.process)

    def new_token(self, name, role, **more):
        return self.account.post("/api/tokens", name=name, role=role, **more).ok()["token"]

    def holding(self, token):
        return Api(self.account.process, f"anyone:{self.tokens.get(token, token)}")

    def deeds(self, who):
        entries = self.account.get("/api/audit", who=who).ok()["entries"]
        return [(each["action"], each["subject"], each["outcome"]) for each in reversed(entries)]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, warm_python):
    with closing(Qanat(tmp_path_factory.mktemp("guarded"), warm_python)) as qanat:
        server = Guarded(qanat)
        yield server
        server.account.check_log()
