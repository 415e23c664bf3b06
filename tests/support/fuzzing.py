"""Seeded mutations of a file's bytes, for tests that know which bytes each mutation changed."""

import warnings
from contextlib import suppress
from random import Random

from rewild.errors import InputError, InputWarning


def generate_mutations(offsets, replacements, count, max_edit_count=3):
    """Return `count` mutations. Each maps offsets to the bytes that replace the byte there."""
    rng = Random(0)
    return [
        {
            rng.choice(offsets): rng.choice(replacements)
            for _ in range(rng.randint(1, max_edit_count))
        }
        for _ in range(count)
    ]


def apply_mutation(content, mutation):
    for offset in sorted(mutation, reverse=True):
        content = content[:offset] + mutation[offset] + content[offset + 1 :]
    return content


def read_mutants(read, content, mutations):
    """Return (mutation, result) for each mutant that `read` does not reject with `InputError`."""
    accepted = []
    for mutation in mutations:
        with suppress(InputError), warnings.catch_warnings(action="ignore", category=InputWarning):
            accepted.append((mutation, read(apply_mutation(content, mutation))))
    return accepted


def find_span(content, fragment):
    start = content.index(fragment)
    return range(start, start + len(fragment))


def is_span_mutated(mutation, *spans):
    return any(offset in span for offset in mutation for span in spans)
