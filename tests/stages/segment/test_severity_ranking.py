import numpy as np
import pytest

from rewild.stages.segment.frame_checks import FrameMeasurements, compute_severities


@pytest.mark.parametrize("check", ["left", "slip"])
def test_compute_severities_ranks_stronger_evidence_higher_without_rejecting(check):
    measurements = [FrameMeasurements(100, 0, 0, 0, logit, 0) for logit in (0, 0, 0, 6, 9)]
    residuals_px = np.zeros((5, 20))
    residuals_px[3:, 0] = 30, 60

    severities = compute_severities(measurements, residuals_px, 3, np.ones((5, 20), bool))[check]

    assert severities[2] < severities[3] < severities[4] < 1
