"""Logistic regression with a Gaussian prior on every coefficient."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from masterystream.core.jit import Array


def log_loss(logit: Array, score: Array) -> Array:
    return np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit))) - score * logit


def indicators(codes: Array, width: int, values: Array | None = None) -> sparse.csr_array:
    """A row for each code, which holds its value in that code's column."""
    values = np.ones(len(codes)) if values is None else values
    return sparse.csr_array((values, codes, np.arange(len(codes) + 1)), shape=(len(codes), width))


def regress(
    design: sparse.csr_array, score: Array, logit: Array, start: Array, variance: Array, steps: int
) -> tuple[Array, Array]:
    """Newton steps from `start`, at which the answers' logits are `logit`; the priors are N(0, variance).

    Gives the coefficients, and each one's posterior variance with the others held still.
    """
    columns, coefficients = design.T, start
    squares = columns.power(2)
    loss = log_loss(logit, score).sum() + (coefficients**2 / variance).sum() / 2
    for _ in range(steps):
        p = expit(logit)
        weight = p * (1 - p)
        precision = squares @ weight + 1 / variance
        shape = (len(start), len(start))
        hessian = LinearOperator(
            shape, lambda v, w=weight: columns @ (w * (design @ v)) + v / variance, dtype=float
        )
        gradient = columns @ (score - p) - coefficients / variance
        step, _ = cg(hessian, gradient, rtol=0.01, maxiter=25, M=sparse.diags_array(1 / precision))
        if gradient @ step < 0.01:
            break
        change = design @ step
        for size in 0.5 ** np.arange(10):
            moved, moved_logit = coefficients + size * step, logit + size * change
            moved_loss = log_loss(moved_logit, score).sum() + (moved**2 / variance).sum() / 2
            if moved_loss < loss:
                coefficients, logit, loss = moved, moved_logit, moved_loss
                break
    return coefficients, 1 / precision
