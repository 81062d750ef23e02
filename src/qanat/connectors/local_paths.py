"""What to tell a user whose local path is missing. In a cluster, it may well exist on the user's own machine."""

import socket


def missing_path_fix(correction: str = "correct the path") -> str:
    return (
        f"{correction}. It was looked for on {socket.gethostname()}; in a cluster, put it on every worker, "
        "or choose the workers that have it with tag_filter"
    )
