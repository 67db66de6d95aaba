"""The small weights files and word lists that ship with the package."""

from pathlib import Path

WEIGHTS = Path(__file__).parent
