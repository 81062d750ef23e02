from contextlib import ExitStack, closing

import pytest

from qanat.connectors.registry import options_model


@pytest.fixture
def storage_of():
    """`storage_of(folder, **options)` is our storage for that folder. `properties` adds to S3's."""

    def create(folder, properties=None, **more):
        options = folder.connection | {"path": folder.path} | more
        if properties and folder.kind == "s3":
            options["hadoop_s3_properties"] = options["hadoop_s3_properties"] | properties
        model = options_model("sink", folder.plugin_name)
        given = {name: value for name, value in options.items() if value is not None}
        return cleanup.enter_context(closing(model.model_validate(given).storage()))

    with ExitStack() as cleanup:
        yield create
