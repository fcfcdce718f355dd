from pathlib import Path

import numpy as np

from masterystream import Model
from masterystream.core.jit import entry_point
from masterystream.core.models.interface import begin_skill, begin_student, learn, predict
from masterystream.core.models.parameters import FEATURE_COUNT
from masterystream.core.models.question import Question
from masterystream.core.state.layout import HEAD, ROWS, Student

WITH_A_NETWORK = Path(__file__).parents[1] / "offline" / "model_v1.json"


@entry_point
def trace(params, student, rows, features, scores, with_network, chances):
    begin_student(params, student)
    begin_skill(params, student.skills[0], rows[0])
    for n in range(len(scores)):
        question = Question(1, 0, n, student.skills, rows, -1)
        prediction = predict(params, student, question, features, with_network)
        learn(params, student, question, prediction, scores[n])
        chances[n] = prediction.p_correct


def test_the_state_is_the_same_without_the_network():
    params = Model.load(WITH_A_NETWORK).parameters(["skill-1"], [], [], [])
    scores = np.random.default_rng(0).random(40).round()

    def traced(with_network):
        head, chances = np.zeros(1, HEAD), np.zeros(len(scores))
        student = Student(head[0], *(np.zeros(1, row) for row in ROWS))
        trace(params, student, np.array([0]), np.zeros(FEATURE_COUNT, "f4"), scores, with_network, chances)
        return head.tobytes() + student.skills.tobytes(), chances

    (state, chances), (same_state, rougher) = traced(True), traced(False)
    assert state == same_state
    assert not np.array_equal(chances, rougher)
