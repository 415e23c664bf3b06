"""Assigns each subject's split, once for all three datasets."""

from pathlib import Path

from rewild.captures.sheet import read_sheet
from rewild.datasets.splits.persistence import update_split_assignments
from rewild.io.atomic import write_json
from rewild.io.file_digests import DigestCache


def run(sheet: Path, splits: Path, results: Path, val: float, test: float) -> None:
    """The stored assignments are not a rule output, since Snakemake would delete them."""
    assignments = update_split_assignments(read_sheet(sheet), results, DigestCache(), val, test)
    assignments.save(results)
    write_json(splits, assignments.splits)
