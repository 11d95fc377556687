"""Prints the first of a block of free loopback ports: lab_ports COUNT"""

import random
import socket
import sys

# Below the ports that Linux gives to outgoing connections.
CANDIDATES = range(16000, 32000, 20)


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def main(count: int) -> None:
    # In random order, as a lab that is still starting has not bound its block yet.
    for base in random.sample(CANDIDATES, len(CANDIDATES)):
        if all(is_free(port) for port in range(base, base + count)):
            print(base)
            return
    sys.exit("lab: no block of ports is free; set LAB_PORT_BASE")


if __name__ == "__main__":
    main(int(sys.argv[1]))
