"""Scaling and inverse kinematics, through OpenSim."""

from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import opensim

from rewild.captures.mocap.reader import Markers
from rewild.errors import InputError
from rewild.io.atomic import write_atomically
from rewild.utils.arrays import FloatArray

_MIN_MARKER_COUNT = 3
_MIN_DISTANCE_MM = 50  # keypoint noise dominates the distance between closer markers


def fit_opensim_model(
    model_path: Path, trc: Path, measured: Markers, scale: bool, scaled_model: Path, angles: Path
) -> list[str]:
    """Write the fitted model and its joint angles, and return the names of the markers used."""
    opensim.Logger.removeFileSink()  # it would write to the current directory
    opensim.Logger.setLevelString("error")
    try:
        model = opensim.Model(str(model_path))
        state = model.initSystem()
    except RuntimeError as error:
        raise InputError(
            f"{model_path} cannot be loaded by OpenSim ({str(error).splitlines()[0]}). "
            "Set kinematics.opensim_model to a model that opens there."
        ) from error
    trajectories = dict(zip(measured.names, measured.positions.swapaxes(0, 1), strict=True))
    markers = [
        marker
        for marker in model.getMarkerSet()
        if np.isfinite(trajectories.get(marker.getName(), np.nan)).any()
    ]
    names = [marker.getName() for marker in markers]
    if len(markers) < _MIN_MARKER_COUNT:
        raise InputError(
            f"{model_path} has {len(markers)} markers that were found in {trc}, and needs "
            f"{_MIN_MARKER_COUNT}. Name its markers like the keypoints: {', '.join(trajectories)}."
        )
    if scale:
        model.scale(state, _estimate_body_scales(model, state, markers, trajectories), True)
    with write_atomically(scaled_model) as temporary_path:
        model.printToXML(str(temporary_path))
    solver = opensim.InverseKinematicsTool()
    solver.setModel(model)
    solver.setMarkerDataFileName(str(trc.absolute()))
    solver.set_report_errors(False)
    for name in names:
        task = opensim.IKMarkerTask()
        task.setName(name)
        task.setWeight(1)
        solver.getIKTaskSet().cloneAndAppend(task)
    with write_atomically(angles) as temporary_path:
        solver.setResultsDir(str(temporary_path.parent.absolute()))
        solver.setOutputMotionFileName(str(temporary_path.absolute()))
        solver.run()
    return names


def _estimate_body_scales(
    model: Any, state: Any, markers: list[Any], trajectories: dict[str, FloatArray]
) -> Any:
    """Scale each body by its marker distances. A body without a marker pair gets the mean scale."""
    ratios = defaultdict(list)
    for first, second in combinations(markers, 2):
        body, second_body = (
            marker.getParentFrame().findBaseFrame().getName() for marker in (first, second)
        )
        locations_m = [marker.getLocationInGround(state).to_numpy() for marker in (first, second)]
        model_distance_mm = 1000 * np.linalg.norm(locations_m[0] - locations_m[1])
        measured_distances_mm = np.linalg.norm(
            trajectories[first.getName()] - trajectories[second.getName()], axis=1
        )
        if (
            body == second_body
            and model_distance_mm > _MIN_DISTANCE_MM
            and np.isfinite(measured_distances_mm).any()
        ):
            ratios[body].append(np.nanmedian(measured_distances_mm) / model_distance_mm)
    if not ratios:
        raise InputError(
            "No body of the OpenSim model has two of the keypoints, so it cannot be scaled. "
            "Scale it yourself, and set kinematics.scale to false."
        )
    factors = {body: float(np.median(body_ratios)) for body, body_ratios in ratios.items()}
    scales = opensim.ScaleSet()
    for body in model.getBodySet():
        body_scale = opensim.Scale()
        body_scale.setSegmentName(body.getName())
        body_scale.setScaleFactors(
            opensim.Vec3(factors.get(body.getName(), np.mean([*factors.values()])))
        )
        body_scale.setApply(True)
        scales.cloneAndAppend(body_scale)
    return scales
