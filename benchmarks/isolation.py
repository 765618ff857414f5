"""Benchmarks run other people's programs in a network namespace that has only loopback, so none can call home."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP = 0x8913, 0x8914, 1


def isolate(*more_arguments):
    """Start this program again inside such a namespace, or, once inside, bring loopback up."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        with socket.socket() as probe:
            [flags] = struct.unpack("16xH22x", fcntl.ioctl(probe, SIOCGIFFLAGS, struct.pack("40s", b"lo")))
            if not flags & IFF_UP:
                fcntl.ioctl(probe, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", flags | IFF_UP))
        return
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run(["sh", "-c", f"{' '.join(unshare)} true"], check=False).returncode:
        sys.exit("This benchmark needs a network namespace of its own: Linux, with unshare allowed.")
    sys.stdout.flush()
    os.execvp("unshare", [*unshare, sys.executable, *sys.argv, *more_arguments])
