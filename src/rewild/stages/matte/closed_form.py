"""Closed-form matting (Levin, Lischinski and Weiss), restricted to a trimap's unknown band."""

from collections.abc import Callable

import cv2
import numpy as np

from rewild.stages.matte.trimap import FOREGROUND, UNKNOWN
from rewild.utils.arrays import BoolArray, FloatArray, Image, IntArray

_REGULARIZATION = 3e-7  # the paper's epsilon: penalizes steep maps from color to alpha
_MAX_ITERATIONS = 48
_TOLERANCE = 1e-9  # of the mean squared residual
_MIN_LEVEL_SIDE_PX = 16


def solve_closed_form_matting(
    colors: FloatArray,
    trimap: Image,
    prior: FloatArray,
    prior_weight: FloatArray,
    coarse_level_count: int,
    max_iterations: int = _MAX_ITERATIONS,
) -> FloatArray:
    """Return the unknown pixels' alpha, as an affine function of color in each 3 x 3 window.

    `colors` is (height, width, 3), from 0 to 1. `prior`, `prior_weight` and the result have one
    value per unknown pixel, in row-major order. An iteration propagates alpha by two pixels, so a
    wide band is initialized from `coarse_level_count` pyramid levels.
    """
    is_unknown, initial_alpha = trimap == UNKNOWN, prior
    if coarse_level_count and min(trimap.shape) >= 2 * _MIN_LEVEL_SIDE_PX:
        initial_alpha = _solve_at_half_size(
            colors, trimap, prior, prior_weight, coarse_level_count - 1, 2 * max_iterations
        )

    # The Laplacian is D - BᵀB, where B has a row for each window and each vector of its basis.
    windows = _find_windows(is_unknown)
    basis = _compute_window_basis(colors.reshape(-1, 3).T[:, windows])
    unknown_count = len(prior)
    pixel_columns = np.full(trimap.size, unknown_count)  # all other pixels map to a dummy column
    pixel_columns[is_unknown.ravel()] = np.arange(unknown_count)
    columns = pixel_columns[windows]
    # By window offset and unknown pixel: the flat index into `windows`, or one past its end if the
    # window would cross the image border.
    entries = np.full((9, unknown_count + 1), windows.size)
    np.put_along_axis(entries, columns, np.arange(windows.size).reshape(windows.shape), axis=1)

    def sum_per_pixel(window_values: FloatArray) -> FloatArray:
        return np.append(window_values, np.float32(0)).take(entries).sum(axis=0)[:-1]

    def apply_affinity(window_values: FloatArray) -> FloatArray:
        coefficients = np.einsum("vpw,pw->vw", basis, window_values)
        return sum_per_pixel(np.einsum("vpw,vw->pw", basis, coefficients))

    degree = sum_per_pixel(np.ones(windows.shape, np.float32)) + prior_weight

    def apply_matrix(alpha: FloatArray) -> FloatArray:
        return degree * alpha - apply_affinity(np.append(alpha, np.float32(0)).take(columns))

    boundary_alpha = (trimap.take(windows) == FOREGROUND).astype(np.float32)
    diagonal = np.maximum(degree - sum_per_pixel((basis**2).sum(axis=0)), 1e-4)
    solution = _solve_conjugate_gradient(
        apply_matrix,
        target=apply_affinity(boundary_alpha) + prior_weight * prior,
        diagonal=diagonal.astype(np.float32),
        solution=initial_alpha.astype(np.float32),
        max_iterations=max_iterations,
    )
    return np.clip(solution, 0, 1)


def _solve_at_half_size(
    colors: FloatArray,
    trimap: Image,
    prior: FloatArray,
    prior_weight: FloatArray,
    coarse_level_count: int,
    max_iterations: int,
) -> FloatArray:
    """Solve the downsampled problem, and return its alpha at the unknown pixels of `trimap`."""
    is_unknown, size = trimap == UNKNOWN, (trimap.shape[1] // 2, trimap.shape[0] // 2)
    prior_maps: FloatArray = np.zeros((*trimap.shape, 2), np.float32)
    prior_maps[trimap == FOREGROUND, 0] = 1
    prior_maps[is_unknown] = np.column_stack([prior, prior_weight])
    coarse_trimap = cv2.resize(trimap, size, interpolation=cv2.INTER_NEAREST_EXACT)
    coarse_colors = cv2.resize(colors, size, interpolation=cv2.INTER_AREA)
    coarse_band = coarse_trimap == UNKNOWN
    coarse_prior, coarse_weight = cv2.resize(prior_maps, size, interpolation=cv2.INTER_AREA)[
        coarse_band
    ].T
    alpha = (coarse_trimap == FOREGROUND).astype(np.float32)
    alpha[coarse_band] = solve_closed_form_matting(
        coarse_colors,
        coarse_trimap,
        coarse_prior,
        coarse_weight,
        coarse_level_count,
        max_iterations,
    )
    return cv2.resize(alpha, trimap.shape[::-1])[is_unknown]


def _solve_conjugate_gradient(
    apply_matrix: Callable[[FloatArray], FloatArray],
    target: FloatArray,
    diagonal: FloatArray,
    solution: FloatArray,
    max_iterations: int,
) -> FloatArray:
    """Jacobi-preconditioned; updates `solution` in place. Importing SciPy's would take longer."""
    residual = target - apply_matrix(solution)
    direction = residual / diagonal
    squared_norm = residual @ direction
    for _ in range(max_iterations):
        if squared_norm <= _TOLERANCE * len(solution):
            break
        product = apply_matrix(direction)
        step_size = squared_norm / (direction @ product)
        solution += step_size * direction
        residual -= step_size * product
        squared_norm, previous_norm = residual @ (residual / diagonal), squared_norm
        direction = residual / diagonal + squared_norm / previous_norm * direction
    return solution


def _find_windows(is_unknown: BoolArray) -> IntArray:
    """Return the flat pixel indices (9, windows) of the windows that contain an unknown pixel."""
    is_center = cv2.dilate(is_unknown.view(np.uint8), np.ones((3, 3)))
    is_center[[0, -1]] = is_center[:, [0, -1]] = 0
    offsets = (np.arange(-1, 2)[:, None] * is_unknown.shape[1] + np.arange(-1, 2)).ravel()
    return offsets[:, None] + np.flatnonzero(is_center)


def _compute_window_basis(colors: FloatArray) -> FloatArray:
    """Orthonormalize a constant and `colors` (3, 9, windows) into a basis (4, 9, windows)."""
    # Three extra rows implement the regularization.
    vectors = np.zeros((4, 12, colors.shape[2]), np.float32)
    vectors[0, :9], vectors[1:, :9] = 1 / 3, colors - colors.mean(axis=1, keepdims=True)
    vectors[[1, 2, 3], [9, 10, 11]] = np.sqrt(_REGULARIZATION)
    for index in range(1, 4):
        for previous in vectors[1:index]:
            vectors[index] -= previous * np.einsum("ij,ij->j", previous, vectors[index])
        vectors[index] /= np.sqrt(np.einsum("ij,ij->j", vectors[index], vectors[index]))
    return vectors[:, :9]
