"""The parameters of the `composite` stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CompositeParameters:
    shadow: bool = True  # darken the floor below the markers
    match: bool = True  # harmonize the background's exposure, sharpness and noise with the video's
