"""A server's address as URLs and messages write it."""


def host_text(host: str, port: int | None = None) -> str:
    """An IPv6 address goes in brackets, so that its colons cannot be taken for the port's."""
    name = f"[{host}]" if ":" in host else host
    return name if port is None else f"{name}:{port}"
