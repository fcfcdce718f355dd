"""The richer correction of `p_correct`: one hidden layer, started from the skills' embeddings.

Every loop runs along the hidden layer, so it is vectorised without reordering any sum.
"""

import numpy as np

from masterystream.core.jit import Array, kernel
from masterystream.core.models.parameters import HIDDEN, INPUT_COUNT, Network

READOUT_SCALE = np.float32(0.15)  # so that training moves a readout more slowly than an embedding


@kernel
def begin(net: Network, skills: Array, rows: Array, previous_row: int, pause: int) -> None:
    previous = skills[previous_row]  # -1, for none, is the unknown skill's row
    for unit in range(HIDDEN):
        net.hidden[unit] = net.hidden_bias[unit] + previous.following[unit] + net.pauses[pause, unit]
        net.outputs[unit] = net.output_weights[unit]
    for k in range(len(rows)):
        skill, share = skills[rows[k]], np.float32(1.0 / len(rows))
        for unit in range(HIDDEN):
            net.hidden[unit] += share * skill.embedding[unit]
            net.outputs[unit] += share * READOUT_SCALE * skill.readout[unit]


@kernel
def _input(net: Network, inputs: Array, at: int) -> float:
    """Nothing is extrapolated: an input stays within what the fit saw."""
    return min(max(inputs[at], net.input_low[at]), net.input_high[at])


@kernel
def finish(net: Network, inputs: Array) -> float:
    """What to add to the logit."""
    for at in range(0, INPUT_COUNT, 4):
        a, b = _input(net, inputs, at), _input(net, inputs, at + 1)
        c, d = _input(net, inputs, at + 2), _input(net, inputs, at + 3)
        for unit in range(HIDDEN):
            first = a * net.input_weights[at, unit] + b * net.input_weights[at + 1, unit]
            second = c * net.input_weights[at + 2, unit] + d * net.input_weights[at + 3, unit]
            net.hidden[unit] += first + second
    for unit in range(HIDDEN):
        net.hidden[unit] = max(net.hidden[unit], np.float32(0.0))
    total = np.float32(0.0)
    for unit in range(HIDDEN):
        total += net.hidden[unit] * net.outputs[unit]
    return float(total)
