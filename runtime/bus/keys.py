"""CURVE keys. A key file is the secret key alone, as a line of Z85 text; the public key follows from it."""

import os
from pathlib import Path

import zmq

from visloco.runtime.addresses import check_public_key
from visloco.runtime.errors import InputError

_HEADING = "visloco-secret-key-1"


def create_key_file(path: Path) -> None:
    """Write a new secret key that only its owner can read. It never replaces a file."""
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{_HEADING} {zmq.curve_keypair()[1].decode()}\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def load_key_pair(path: Path) -> tuple[bytes, bytes]:
    """The public key and the secret key."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            heading, secret = file.read(200).split()
        if heading == _HEADING:
            return zmq.curve_public(check_public_key(secret).encode()), secret.encode()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, zmq.ZMQError):
        pass
    raise InputError(f"{path}: not a key file from `visloco keys`")
