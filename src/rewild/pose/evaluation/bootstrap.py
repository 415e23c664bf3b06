"""Bootstrap confidence intervals. A subject's frames are correlated, so subjects are resampled."""

from collections.abc import Sequence

import numpy as np

from rewild.utils.arrays import FloatArray

_RESAMPLE_COUNT = 2000


def bootstrap_mean_intervals(scores: FloatArray, subjects: Sequence[str]) -> FloatArray:
    """Return the mean and the 95% interval's bounds of `scores` (images, keypoints).

    The result is (1 + keypoints, 3); row 0 is for the images' means. Bounds need two subjects.
    """
    image_means = np.ma.masked_invalid(scores).mean(axis=1).filled(np.nan)
    columns = np.column_stack([image_means, scores])
    unique_subjects, subject_indices = np.unique(subjects, return_inverse=True)
    sums, counts = np.zeros((2, len(unique_subjects), columns.shape[1]))
    np.add.at(sums, subject_indices, np.nan_to_num(columns))
    np.add.at(counts, subject_indices, np.isfinite(columns))
    rng = np.random.default_rng(0)
    resample_weights = rng.multinomial(
        len(unique_subjects),
        np.full(len(unique_subjects), 1 / len(unique_subjects)),
        _RESAMPLE_COUNT,
    )
    summary = np.full((columns.shape[1], 3), np.nan)
    has_interval = (counts > 0).sum(axis=0) > 1
    with np.errstate(invalid="ignore"):
        summary[:, 0] = sums.sum(axis=0) / counts.sum(axis=0)
        means = (resample_weights @ sums[:, has_interval]) / (
            resample_weights @ counts[:, has_interval]
        )
    if has_interval.any():
        summary[has_interval, 1:] = np.nanpercentile(means, [2.5, 97.5], axis=0).T
    return summary
