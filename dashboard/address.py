"""Where the dashboard listens, and how its user gets there."""

import errno
import getpass
import os
import socket
import sys

from diagnostics.errors import InputError

USUAL_PORTS = range(8501, 8601)
EVERY_ADDRESS = ("0.0.0.0", "::")


def choose_port(host: str, port: int | None) -> int:
    for candidate in USUAL_PORTS if port is None else [port]:
        try:
            socket.create_server((host, candidate), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
            return candidate
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot listen on {host}, port {candidate}: {error.strerror}.") from None
    taken = f"Port {port} is" if port else f"Ports {USUAL_PORTS[0]} to {USUAL_PORTS[-1]} are"
    raise InputError(f"{taken} already in use. Choose another with --port, or stop the program that has it.")


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def link(host: str, port: int, token: str | None) -> str:
    return f"http://{'localhost' if host in EVERY_ADDRESS else bracketed(host)}:{port}/?token={token}"


def tunnel_command(host: str, port: int) -> str | None:
    """SSH_CONNECTION holds the client's address and port, then the server's."""
    connection = os.environ.get("SSH_CONNECTION", "").split()
    if len(connection) != 4:
        return None
    server, ssh_port = connection[2:]
    target = "127.0.0.1" if host in EVERY_ADDRESS else bracketed(host)
    option = "" if ssh_port == "22" else f" -p {ssh_port}"
    return f"ssh -N -L {port}:{target}:{port}{option} {getpass.getuser()}@{server}"


def has_screen() -> bool:
    """Without one, `webbrowser` would take over the terminal with a text browser."""
    if "SSH_CONNECTION" in os.environ:
        return False
    return sys.platform != "linux" or any(name in os.environ for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
