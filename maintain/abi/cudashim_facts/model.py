"""The values that the other modules pass around."""

import re
from typing import NamedTuple

from .families import FAMILIES


class FactsError(Exception):
    """A failure that the maintainer can act on; shown without a traceback."""


class Release(NamedTuple):
    major: int
    minor: int

    @staticmethod
    def parse(text: str) -> "Release":
        match = re.fullmatch(r"(\d+)\.(\d+)", text)
        if not match:
            raise FactsError(f"'{text}' is not a release: write MAJOR.MINOR")
        return Release(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class Kit(NamedTuple):
    """One release of the toolkit's core or of one other family, whose headers share a folder."""

    product: str
    release: Release

    @staticmethod
    def parse(text: str) -> "Kit":
        product, _, release = text.partition("-")
        if product not in {family.product for family in FAMILIES}:
            raise FactsError(f"'{text}' is not a kit: write cuda-12.4, cupti-12.4 or cudnn-9.1")
        return Kit(product, Release.parse(release))

    def __str__(self) -> str:
        return f"{self.product}-{self.release}"


# One family in one release: (kind, name) -> the rest of the line.
Definitions = dict[tuple[str, str], str]
