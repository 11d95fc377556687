"""Calls a service's entry point: lab_launch NAME MODULE ARGS...

Debian ships most launchers in packages that also install system services.
"""

import importlib
import sys
from collections.abc import Callable


def wsgi(name: str, module: str, factory: str, config: str) -> Callable[..., object]:
    """Builds an application for gunicorn. The services read sys.argv as they load."""
    sys.argv = [name, "--config-file", config]
    return getattr(importlib.import_module(module), factory)()


def main(name: str, module: str, *args: str) -> int | None:
    sys.argv = [name, *args]
    return importlib.import_module(module).main()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
