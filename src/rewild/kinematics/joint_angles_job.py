"""The job of the rule `inverse_kinematics`: fits an OpenSim model to a TRC file."""

from importlib.util import find_spec
from pathlib import Path

from rewild.captures.mocap.reader import read_markers
from rewild.errors import InputError
from rewild.runner.process import print_status


def run(trc: Path, angles: Path, scaled_model: Path, model: Path, scale: bool) -> None:
    if find_spec("opensim") is None:
        raise InputError("joint_angles needs the package opensim. Run: pip install '.[opensim]'")
    from rewild.kinematics.opensim_fit import fit_opensim_model

    marker_names = fit_opensim_model(model, trc, read_markers(trc), scale, scaled_model, angles)
    print_status(f"{angles} is fitted to {len(marker_names)} keypoints.")
