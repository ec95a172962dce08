"""Mutual TLS: both sides of every connection show a certificate from one authority."""

import ssl
from pathlib import Path

from raftlab.transport.errors import BadInput


class Tls:
    """Three PEM files: the authority's certificate, and one's own certificate and private key."""

    def __init__(self, ca: str | Path, cert: str | Path, key: str | Path) -> None:
        self.dialling = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.listening = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        for context in (self.dialling, self.listening):
            context.minimum_version = ssl.TLSVersion.TLSv1_3
            context.verify_mode = ssl.CERT_REQUIRED
            try:
                context.load_verify_locations(ca)
                context.load_cert_chain(cert, key, password="")  # never prompt
            except OSError as error:
                raise BadInput(f"cannot use {ca}, {cert} and {key} for TLS: {error}") from None
