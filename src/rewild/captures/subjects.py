"""Subject names, and when two spellings name the same subject."""

import re
import unicodedata

UNKNOWN_SUBJECT = "unknown"  # the placeholder that `rewild init` writes for an unconfirmed subject


def normalize_subject(name: str) -> str:
    """Return a key that ignores case, spacing, punctuation, accents and leading zeros."""
    decomposed = unicodedata.normalize("NFKD", name).casefold()
    tokens = re.findall(r"\d+|[^\d\u0300-\u036f]", decomposed)
    significant = (token for token in tokens if unicodedata.category(token[0])[0] not in "CPZ")
    return " ".join(token.lstrip("0") or "0" for token in significant) or name
