"""A network namespace with only loopback, and an environment with nothing of the user's."""

import fcntl
import os
import socket
import struct
import sys
from typing import NoReturn

from releases import HOME

INSIDE = "LOCKSTEP_ISOLATED"
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def is_inside() -> bool:
    return INSIDE in os.environ


def enter() -> NoReturn:
    """Starts this program again, isolated."""
    environment = {
        INSIDE: "1",
        "PATH": os.environ["PATH"],
        "HOME": str(HOME),
        "LOCKSTEP_SERVERS": str(HOME),
        "FASTMCP_CHECK_FOR_UPDATES": "off",
    }
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    words = ["unshare", "--net", *as_root, sys.executable, *sys.argv]
    os.execvpe(words[0], words, environment)


def raise_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
