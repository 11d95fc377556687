"""Succeeds if a scheduler has somewhere to put new work: lab_ready servers|volumes

A service logs that it has started before its scheduler has heard from it, and
what is asked for meanwhile ends in an error.
"""

import sys

import openstack
from openstack.connection import Connection


def servers(cloud: Connection) -> bool:
    return any(service.state == "up" for service in cloud.compute.services(binary="nova-compute"))


def volumes(cloud: Connection) -> bool:
    return len(list(cloud.block_storage.backend_pools())) > 0


if __name__ == "__main__":
    check = {"servers": servers, "volumes": volumes}[sys.argv[1]]
    sys.exit(0 if check(openstack.connect(cloud="admin")) else 1)
