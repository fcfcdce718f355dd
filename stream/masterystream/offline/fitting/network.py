"""Training the network that corrects `p_correct`, on what the belief and the monotone correction missed."""

import math
from typing import NamedTuple

import numpy as np

from masterystream.core.jit import Array, entry_point, kernel
from masterystream.core.models.adaptive import network
from masterystream.core.models.maths import sigmoid
from masterystream.core.models.parameters import (
    EMBEDDING_FIELDS,
    HIDDEN,
    INPUT_COUNT,
    LAYER_FIELDS,
    NETWORK_FIELDS,
    Network,
    Parameters,
)
from masterystream.offline.fitting.regression import log_loss
from masterystream.offline.fitting.training import Training

NET = np.dtype([*NETWORK_FIELDS, *LAYER_FIELDS])
NET_ROWS = -(-NET.itemsize // (4 * HIDDEN))
EMBEDDINGS = np.dtype(EMBEDDING_FIELDS)

FEWEST_ANSWERS = 2_000
CHECK_EVERY = 10  # one student in this many is held out, to judge the network
CLEARLY = 1.0  # standard errors of the gain on those students
LEAST_GAIN = math.log(100)  # it must make their answers this much likelier, which luck seldom does
STEPS, FEWEST_EPOCHS, MOST_EPOCHS = 8_000, 4, 50
BATCH = 256
RATE = 0.005
DECAY, EMBEDDING_DECAY = 0.3, 0.6
AMPLE_ANSWERS = 150_000  # in a smaller log, embeddings decay up to four times as fast
BETA_1, BETA_2, EPSILON = np.float32(0.9), np.float32(0.995), np.float32(1e-4)


class Examples(NamedTuple):
    inputs: Array  # standardised
    logit: Array
    score: Array
    previous_row: Array
    pause: Array
    ends: Array  # an answer's skills are skills[ends[answer] : ends[answer + 1]]
    skills: Array


class Weights(NamedTuple):
    """Rows of HIDDEN numbers, and the same memory as the kernels read it."""

    rows: Array
    net: Array
    skills: Array


def _weights(skill_count: int) -> Weights:
    rows = np.zeros((NET_ROWS + len(EMBEDDING_FIELDS) * skill_count, HIDDEN), np.float32)
    net = rows.reshape(-1)[: NET.itemsize // 4].view(NET)
    return Weights(rows, net, rows[NET_ROWS:].reshape(-1).view(EMBEDDINGS))


@kernel
def _forward(weights: Weights, examples: Examples, answer: int) -> float:
    net, rows = weights.net[0], examples.skills[examples.ends[answer] : examples.ends[answer + 1]]
    network.begin(net, weights.skills, rows, examples.previous_row[answer], examples.pause[answer])
    return network.finish(net, examples.inputs[answer])


@kernel
def _backward(net: Network, slopes: Weights, examples: Examples, answer: int, error: np.float32) -> None:
    slope = slopes.net[0]
    for unit in range(HIDDEN):
        slope.outputs[unit] = error * net.hidden[unit]
        slope.output_weights[unit] += slope.outputs[unit]
    for unit in range(HIDDEN):
        slope.hidden[unit] = error * net.outputs[unit] * np.float32(net.hidden[unit] > 0)
    previous, pause = slopes.skills[examples.previous_row[answer]], examples.pause[answer]
    for unit in range(HIDDEN):
        slope.hidden_bias[unit] += slope.hidden[unit]
        slope.pauses[pause, unit] += slope.hidden[unit]
        previous.following[unit] += slope.hidden[unit]
    first, last = examples.ends[answer], examples.ends[answer + 1]
    for pair in range(first, last):
        skill, share = slopes.skills[examples.skills[pair]], np.float32(1.0 / (last - first))
        for unit in range(HIDDEN):
            skill.embedding[unit] += share * slope.hidden[unit]
            skill.readout[unit] += share * network.READOUT_SCALE * slope.outputs[unit]
    for at in range(INPUT_COUNT):
        value = examples.inputs[answer, at]
        for unit in range(HIDDEN):
            slope.input_weights[at, unit] += value * slope.hidden[unit]


@kernel
def _adam(weights: Array, slopes: Array, moments: Array, rate: float, decay: float) -> None:
    """A step of AdamW on one row, which uses up its slopes."""
    mean, square, kept = moments[0], moments[1], np.float32(1.0 - rate * decay)
    for unit in range(HIDDEN):
        mean[unit] += (np.float32(1) - BETA_1) * (slopes[unit] - mean[unit])
        square[unit] += (np.float32(1) - BETA_2) * (slopes[unit] * slopes[unit] + EPSILON - square[unit])
    for unit in range(len(weights)):
        weights[unit] = kept * weights[unit] - rate * mean[unit] / np.sqrt(square[unit])
        slopes[unit] = 0


@entry_point
def _train(
    weights: Weights,
    slopes: Weights,
    moments: Array,
    examples: Examples,
    order: Array,
    rates: Array,
    decays: Array,
) -> None:
    for batch in range(len(rates)):
        for answer in order[batch * BATCH : (batch + 1) * BATCH]:
            p = sigmoid(examples.logit[answer] + _forward(weights, examples, answer))
            _backward(weights.net[0], slopes, examples, answer, np.float32(p - examples.score[answer]))
        for row in range(len(decays)):
            if slopes.rows[row].any():  # what this batch did not reach stays as it is
                _adam(weights.rows[row], slopes.rows[row], moments[row], rates[batch], decays[row])


@entry_point
def _outputs(weights: Weights, examples: Examples, answers: Array, outputs: Array) -> None:
    for at in range(len(answers)):
        outputs[at] = _forward(weights, examples, answers[at])


def _trained(examples: Examples, skill_count: int, answers: Array, effort: float) -> Weights:
    random = np.random.default_rng(0)
    weights, slopes = _weights(skill_count), _weights(skill_count)
    net = weights.net[0]
    net["input_low"], net["input_high"] = -np.inf, np.inf
    net["input_weights"] = random.normal(0, 0.5 / math.sqrt(INPUT_COUNT), (INPUT_COUNT, HIDDEN))
    net["output_weights"] = random.normal(0, 0.02, HIDDEN)
    moments = np.zeros((len(weights.rows), 2, HIDDEN), np.float32)
    moments[:, 1] = 0.1
    batches = -(-len(answers) // BATCH)
    epochs = round(effort * np.clip(STEPS / batches, FEWEST_EPOCHS, MOST_EPOCHS))
    rates = (RATE * np.linspace(1, 0, epochs * batches)).astype(np.float32).reshape(epochs, batches)
    # Decay is per pass over the log.
    embedding_decay = EMBEDDING_DECAY * np.clip(AMPLE_ANSWERS / len(answers), 1, 4)
    decays = np.where(np.arange(len(weights.rows)) < NET_ROWS, DECAY, embedding_decay) / (RATE * batches)
    for epoch_rates in rates:
        _train(weights, slopes, moments, examples, random.permutation(answers), epoch_rates, decays)
    return weights


def _trust(logit: Array, output: Array, score: Array, student: Array) -> float:
    """How much of the network's output to keep: none, unless it clearly helps students it never saw."""
    scales = np.linspace(0.1, 1.0, 10)
    gains = [
        np.bincount(student, log_loss(logit, score) - log_loss(logit + s * output, score)) for s in scales
    ]
    best = int(np.argmax([gain.sum() for gain in gains]))
    needed = max(CLEARLY * float(np.linalg.norm(gains[best])), LEAST_GAIN)
    return float(scales[best]) if gains[best].sum() > needed else 0.0


def fit_network(training: Training, features: Array, logit: Array, params: Parameters) -> None:
    """Train it and put it in `params`, or leave them with none."""
    params.settings["has_network"] = 0
    held_out = training.student % CHECK_EVERY == CHECK_EVERY - 1
    if len(training) < FEWEST_ANSWERS or not held_out.any():
        return
    inputs = features.view(np.float32).reshape(len(features), -1)[:, :INPUT_COUNT]
    low, high = np.quantile(inputs[:: 1 + len(inputs) // 50_000], [0.0005, 0.9995], axis=0).astype(np.float32)
    inputs = np.clip(inputs, low, high)
    middle = inputs.mean(axis=0, dtype=float)
    inputs -= middle
    spread = np.maximum(np.sqrt(np.einsum("ij,ij->j", inputs, inputs, dtype=float) / len(inputs)), 0.02)
    inputs /= spread
    previous, pause = features["previous_row"].astype(np.int64), features["pause"].astype(np.int64)
    examples = Examples(
        inputs, logit, training.score.copy(), previous, pause, training.pair_ends, training.pair_skill
    )

    weights = _trained(examples, len(params.skills), np.flatnonzero(~held_out), effort=0.5)
    checked = np.flatnonzero(held_out)
    output = np.empty(len(checked))
    _outputs(weights, examples, checked, output)
    if not (trust := _trust(logit[checked], output, training.score[checked], training.student[checked])):
        return
    weights = _trained(examples, len(params.skills), np.arange(len(training)), effort=1.0)
    net, settings = weights.net[0], params.settings
    settings["has_network"], settings["input_low"], settings["input_high"] = 1, low, high
    settings["input_weights"] = net["input_weights"] / spread[:, None]
    settings["hidden_bias"] = net["hidden_bias"] - (middle / spread) @ net["input_weights"]
    settings["output_weights"] = trust * net["output_weights"]
    settings["pauses"] = net["pauses"]
    for name in EMBEDDINGS.names or ():
        params.skills[name] = weights.skills[name]
    params.skills["readout"] *= trust
