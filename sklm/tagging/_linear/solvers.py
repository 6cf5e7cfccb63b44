"""Minimise a loss plus c1 |x|_1 + c2 |x|^2. A solver yields after each pass over the data."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from sklm._core.arrays import Floats, Offsets, Singles, aligned_empty
from sklm._core.checks import check_number
from sklm._core.threads import thread_map
from sklm.tagging._linear.constants import (
    HALF_PRECISION_ABOVE,
    LBFGS_MEMORY,
    MAX_HALVINGS,
    SUFFICIENT_DECREASE,
)
from sklm.tagging._linear.dispatch import solver_kernels

Loss = Callable[[Singles], tuple[float, Singles]]
Iterates = Iterator[tuple[Singles, float]]  # weights, each with their penalised loss

_TASK_SIZE = 1 << 20  # the most weights that one task works on


class ElasticNetPenalty(NamedTuple):
    """The strengths of the L1 and the L2 penalty."""

    c1: float
    c2: float

    @classmethod
    def checked(cls, c1: float, c2: float) -> Self:
        """Check the parameters of an estimator."""
        return cls(check_number("c1", c1, 0, 1e12), check_number("c2", c2, 0, 1e12))

    def __call__(self, x: Singles) -> float:
        sizes = np.abs(x[x != 0], dtype=np.float64)
        return float(self.c1 * sizes.sum() + self.c2 * np.square(sizes).sum())


def lbfgs(
    loss: Loss,
    x: Singles,
    penalty: ElasticNetPenalty,
    preconditioner: Singles,
    n_jobs: int | None = None,
) -> Iterates:
    """Yield ever better weights and their penalised loss, until no step improves it.

    With an L1 penalty this is OWL-QN (Andrew and Gao, 2007). ``preconditioner`` estimates the
    inverse Hessian's diagonal up to a factor. Without it, rare attributes converge slowly.
    """
    value, gradient = loss(x)
    value += penalty(x)
    state = _QuasiNewton(x, gradient, penalty, preconditioner, n_jobs)
    while True:
        for halvings in range(MAX_HALVINGS):
            moved, predicted, new_penalty = state.move(0.5**halvings)
            if predicted > 0:
                new_value, gradient = loss(moved)
                new_value += new_penalty
                if new_value < value - SUFFICIENT_DECREASE * predicted:
                    break
                if predicted < 1e-9 * value:  # below the rounding of the loss
                    predicted = 0
                    break
        else:
            predicted = 0
        if predicted:
            yield moved, (value := new_value)
            state.accept(moved, gradient)
        elif state.slots:
            state.slots.clear()
        else:
            return


class _QuasiNewton:
    """A point, and the estimate of the inverse Hessian in compact form (Byrd et al., 1994).

    With the last steps S, the changes Y of the gradient, and the preconditioner P, the direction
    for a descent d needs only their dot products:

        R = the upper triangle of S'Y        R a  = S'd
        g = s'y / y'Py for the last pair     R' b = diag(R) a - g (Y'Pd - Y'PY a)

        direction = g P (d - Y a) + S b
    """

    def __init__(
        self,
        x: Singles,
        gradient: Singles,
        penalty: ElasticNetPenalty,
        preconditioner: Singles,
        n_jobs: int | None,
    ) -> None:
        self.penalty, self.preconditioner, self.n_jobs = penalty, preconditioner, n_jobs
        size = LBFGS_MEMORY + 1  # a new pair may be refused
        n_rows = 1 if len(x) > HALF_PRECISION_ABOVE else 2  # for a step and a change
        self.history = np.empty((size, n_rows, len(x)), np.uint32)
        self.slots: list[int] = []  # that are in use, the oldest first
        self.with_descent = np.zeros((2, size))  # S'd and Y'Pd, by slot
        self.with_changes = np.zeros((2, size, size))  # S'Y and Y'PY
        self.x, self.gradient, self.descent = x, gradient, np.empty_like(x)
        self.accept(x, gradient)

    def move(self, length: float) -> tuple[Singles, float, float]:
        """Return a point along the direction, the decrease that it predicts, and its penalty."""
        slots, moved = np.array(self.slots, np.int64), aligned_empty(self.x.shape, np.float32)
        scale, coefficients = self._direction(slots)
        vectors = self.x, self.descent, self.preconditioner, self.history
        step = (length * coefficients).astype(np.float32), length * scale, self.penalty.c1 > 0
        predicted, l1, l2 = self._sum(partial(solver_kernels.move, *vectors, slots, *step, moved))
        return moved, predicted, self.penalty.c1 * l1 + self.penalty.c2 * l2

    def _direction(self, slots: Offsets) -> tuple[float, Floats]:
        """Return the factor of P d, and the coefficients of S and of P Y."""
        if not len(slots):
            largest = np.abs(self.descent * self.preconditioner).max(initial=0)
            return 1 / max(float(largest), 1e-30), np.empty((2, 0))
        (sd, ypd), (sy, ypy) = self.with_descent[:, slots], self.with_changes[:, slots][..., slots]
        scale, a = sy[-1, -1] / ypy[-1, -1], solve_triangular(sy, sd, check_finite=False)
        right = sy.diagonal() * a - scale * (ypd - ypy @ a)
        return scale, np.array([solve_triangular(sy, right, "T", check_finite=False), -scale * a])

    def accept(self, x: Singles, gradient: Singles) -> None:
        """Go to a point where the loss, without its penalty, has some gradient."""
        new = min(set(range(len(self.history))).difference(self.slots))
        slots, points = np.array([*self.slots, new], np.int64), (self.x, self.gradient, x, gradient)
        vectors = self.preconditioner, self.history, slots, self.descent
        c1, c2 = self.penalty
        products = self._sum(lambda a, b: solver_kernels.accept(*points, c1, c2, *vectors, a, b))
        self.x, self.gradient, self.with_descent[:, slots] = x, gradient, products[:, 0]
        self.with_changes[:, slots, new] = products[:, 1]
        self.with_changes[1, new, slots] = products[1, 1]
        if (products[:, 1, -1] > 0).all():
            self.slots = [*self.slots, new][-LBFGS_MEMORY:]

    def _sum(self, kernel: Callable[[int, int], Floats]) -> Floats:
        """Sum a kernel's results over ranges of the weights, the same for any number of threads."""
        size = len(self.x)
        n_tasks = 1 if 8 * size < _TASK_SIZE else 2 * (size // (2 * _TASK_SIZE) + 1)
        ranges = pairwise(size * i // n_tasks for i in range(n_tasks + 1))
        return np.sum(list(thread_map(lambda own: kernel(*own), ranges, self.n_jobs)), axis=0)


def adagrad(
    minibatches: list[tuple[Loss, Offsets]],
    x: Singles,
    penalty: ElasticNetPenalty,
    squared_gradients: Singles,
    rate: float,
    random_state: np.random.RandomState,
) -> Iterates:
    """Yield the weights and the running loss after each pass of AdaGrad (Duchi et al., 2011).

    A minibatch is a loss and the places of ``x`` that it depends on. ``squared_gradients`` is
    updated in place. A weight's penalty is divided equally among the minibatches that use it.
    """
    uses = np.zeros(len(x), np.float32)
    for _, places in minibatches:
        uses[places] += 1
    x, shares = x.copy(), np.reciprocal(np.maximum(uses, 1))
    while True:
        total = 0.0
        for index in random_state.permutation(len(minibatches)):
            loss, places = minibatches[index]
            value, gradient = loss(x[places])
            solver_kernels.adagrad_step(
                places, gradient, rate, *penalty, shares, squared_gradients, x
            )
            total += value
        yield x.copy(), total + penalty(x)
