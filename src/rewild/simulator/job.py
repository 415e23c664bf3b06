"""Writes one simulated capture."""

from pathlib import Path

from rewild.simulator.capture import write_capture


def run(video: Path, seed: int, frames: int, width: int, **options: bool) -> None:
    write_capture(video.parent, seed, frames, (width, width * 9 // 16), **options)
