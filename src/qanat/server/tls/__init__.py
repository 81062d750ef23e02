"""HTTPS: the files that it is set up with, and the handshakes."""
