"""The import config, read as the importer reads it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from .._files import read_text
from ..errors import TensorIOError

_WORD = re.compile(r'"([^"]*)"?|([^ \t"]+)')
_KEY = re.compile(r"[\s\ufeff]*(\w+)(?:\s*=|[ \t:]+[-+.\d])")
_OLDER_DEVICES = ("preProcType", "sampleInData")
_INDICATORS = ("inputnetfile", "outputparamsfile", "inwidth", "inmean", "inscale", "indatanorm", "modeltype")


@dataclass(frozen=True)
class Config:
    settings: dict[str, tuple[int, list[str]]]  # each key's last line number and its words
    ignored: dict[str, tuple[int, str]]  # the same for lines that the importer skips, by lower-case key, with the cause

    def words(self, key: str) -> list[str] | None:
        """A key's values, or None if it is not set. Fails if the importer would not have read them as written."""
        other_case = next((other for other in self.settings if other != key and other.lower() == key.lower()), None)
        skipped = (
            (self.settings[other_case][0], f"it is spelt {other_case}") if other_case else self.ignored.get(key.lower())
        )
        line, words = self.settings.get(key, (0, None))
        if skipped and skipped[0] > line:
            raise TensorIOError(
                f"line {skipped[0]}: the importer silently ignores this {key} because {skipped[1]}, so the device "
                f"never got the value; write `{key} = ...` and import again, or delete the line"
            )
        return words

    def numbers(self, key: str) -> list[float] | None:
        if (words := self.words(key)) is None:
            return None
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            numbers = []
        if not numbers or not all(map(math.isfinite, numbers)) or any("_" in word for word in words):
            raise TensorIOError(
                f"line {self.settings[key][0]}: {key} must be numbers separated by blanks, without commas, "
                f"found {' '.join(words)!r:.80}"
            )
        return numbers

    def names(self, key: str) -> list[str]:
        return " ".join(self.words(key) or []).replace(",", " ").split()


def parse_config(text: str) -> Config:
    config = Config({}, {})
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0]
        if not (key := _KEY.match(line)):
            continue
        words = [quoted or bare for quoted, bare in _WORD.findall(line)]
        if words[:2] == [key[1], "="]:
            config.settings[key[1]] = number, words[2:]
        elif line.startswith("\ufeff"):
            config.ignored[key[1].lower()] = number, "a byte-order mark stands before it"
        else:
            config.ignored[key[1].lower()] = number, "it needs an = with a plain blank on each side"
    return config


def is_config(config: Config) -> bool:
    return any(key.lower() in _INDICATORS for key in (*config.settings, *config.ignored))


def read_config(path: Path) -> Config:
    # The importer reads bytes: a byte-order mark counts, and comments may be in any encoding.
    config = parse_config(read_text(path, "utf-8", "replace"))
    if not config.settings and not config.ignored:
        raise TensorIOError("expected an import config with `key = value` lines in ASCII or UTF-8, found none")
    if older := [key for key in _OLDER_DEVICES if key in config.settings]:
        raise TensorIOError(
            f"{older[0]} marks a config for TDA2 or AM57, whose keys mean other things; those are not supported"
        )
    return config
