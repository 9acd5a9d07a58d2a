"""What can be measured on mouth crops without a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def moving_average(values: NDArray[Any], window: int) -> NDArray[Any]:
    """Over an odd `window`, holding the values at the ends."""
    return np.convolve(np.pad(values, window // 2, "edge"), np.ones(window) / window, "valid")


def lip_motion(mouths: NDArray[Any]) -> NDArray[Any]:
    lips = mouths[:, 32:72, 24:72].reshape(len(mouths), 10, 4, 12, 4).mean(axis=(2, 4))
    motion = np.abs(np.diff(lips, axis=0, prepend=lips[:1])).mean(axis=(1, 2))
    # A cut in the film is one large step, and is no speech.
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(motion, 1, "edge"), 3)
    return np.asarray(np.median(windows, axis=1))


def active_span(activity: NDArray[Any]) -> tuple[int, int]:
    """From the first to just past the last frame that is nearer to the busiest than to rest."""
    smooth = moving_average(activity, 5)
    active = np.flatnonzero(smooth >= np.percentile(smooth, [10, 95]).mean())
    return (int(active[0]), int(active[-1]) + 1) if len(active) else (0, len(activity))


def lip_shapes(mouths: NDArray[Any]) -> NDArray[np.float32]:
    """The lowest cosine coefficients that are symmetric, and how they change."""
    from scipy.fft import dctn

    lowest = dctn(mouths[:, 28:76, 20:76].astype(np.float32), axes=(1, 2))[:, :6, :5:2]
    shapes = lowest.reshape(len(mouths), -1)
    return np.hstack([shapes - shapes.mean(axis=0), np.diff(shapes, axis=0, prepend=shapes[:1])])
