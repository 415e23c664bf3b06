"""Seeds derived from names alone, so that other rows of the sample sheet cannot change them."""

import hashlib
import json


def derive_seed(*parts: str | int) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8])
