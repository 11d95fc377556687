"""Fills in the configuration templates: lab_render SOURCE TARGET NAME=VALUE...

A template may also use ${service}, its own name without the suffix, and each
file of SOURCE/parts by its name. An unknown name is an error.
"""

import sys
from pathlib import Path
from string import Template


def render(template: Path, values: dict[str, str]) -> str:
    return Template(template.read_text()).substitute(values)


def main(source: str, target: str, *settings: str) -> None:
    for template in Path(source).glob("*.*"):
        values = dict(setting.split("=", 1) for setting in settings)
        values["service"] = template.stem
        # In reverse, since base uses credentials.
        for part in sorted(Path(source).glob("parts/*.conf"), reverse=True):
            values[part.stem] = render(part, values).rstrip()
        Path(target, template.name).write_text(render(template, values))


if __name__ == "__main__":
    main(*sys.argv[1:])
