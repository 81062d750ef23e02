"""The environment variables that guard a node, and what attempts inherit."""

import os

KEY, KEY_FILE = "QANAT_KEY", "QANAT_KEY_FILE"
ALLOWED_PATHS, ALLOWED_VARIABLES = "QANAT_ALLOWED_PATHS", "QANAT_ALLOWED_VARIABLES"
OWN_VARIABLES = frozenset({"QANAT_STORE", "QANAT_SERVER", "QANAT_AUTH", "QANAT_TOKEN", KEY, KEY_FILE})
"""No job or step inherits them, and no reference reaches them."""
_RESERVED_FILE = "_QANAT_RESERVED_FILE"


def inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in OWN_VARIABLES}


def for_attempts() -> dict[str, str]:
    """They do not inherit QANAT_KEY_FILE, and confined ones must still keep away from it."""
    is_confined = ALLOWED_PATHS in os.environ or ALLOWED_VARIABLES in os.environ
    return inherited() | ({_RESERVED_FILE: file} if is_confined and (file := key_file()) else {})


def key_file() -> str | None:
    return os.environ.get(KEY_FILE) or os.environ.get(_RESERVED_FILE)
