"""The words of a text, in any script."""

import hashlib
import re
import unicodedata

from inscope.data.dataset import text_key

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Chinese characters
# Thai, Lao, Burmese, Khmer and Korean put no space before a particle, or between words at all.
JOINED = UNSPACED + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7af\uff66-\uff9f"
# Accents and vowel signs, which \w leaves out.
MARKS = "".join(mark for mark in map(chr, range(0x300, 0x2000)) if unicodedata.category(mark)[0] == "M")
ALPHANUMERIC = re.compile(r"\w")
WORD = re.compile(
    rf"""
    (?<=\w)['’](?i:s|m|d|t|ll|re|ve)\b                  # "what's" does not contain the word "s"
    | (?:[^\W{UNSPACED}]|[{MARKS}])+ (?:[+\#]++(?!\w))?  # "C++" and "C#" are not "C"
    | \w                                                # a character of an unspaced script is a word
    """,
    re.VERBOSE,
)


def words_of(text: str) -> list[str]:
    """One word for each match of `WORD`, in a form that ignores case."""
    return [text_key(word).replace("’", "'") for word in WORD.findall(text)]


def message_key(text: str) -> int:
    """A 64-bit checksum that copies of a message share: case, spacing and punctuation do not count."""
    words = " ".join(word.replace("'", "") for word in words_of(text)) or text_key(text)
    return int.from_bytes(hashlib.sha256(words.encode(errors="replace")).digest()[:8], signed=True)
