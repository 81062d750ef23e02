"""Keys and fields as messages show them."""

_SHOWN_BYTES = 200


def shown(name: bytes) -> str:
    """A name may be any bytes."""
    words = name[:_SHOWN_BYTES].decode(errors="backslashreplace") + ("..." if len(name) > _SHOWN_BYTES else "")
    return f"'{words}'" if words.isprintable() else repr(words)
