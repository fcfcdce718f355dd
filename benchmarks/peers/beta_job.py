"""The job that each stream processor is given: a Beta update a student and skill, and one output an answer.

It is less than masterystream does: no validation, no check for duplicates and no interval.
"""

import gc
import os

# Python's collector would otherwise walk all the students' state again and again.
gc.set_threshold(1_000_000)

KAFKA = os.environ["PEER_KAFKA"]
APP = os.environ["PEER_APP"]
FOLDER = os.environ["PEER_FOLDER"]
ANSWERS = f"{APP}.answers"
BELIEFS = f"{APP}.beliefs"


def update(counts, answer):
    """Add the answer to a student's `counts`, a dict of skill -> (alpha, beta). Gives the output, or None."""
    score, beliefs = answer["score"], []
    if score is None:
        return None
    for skill in answer["skills"]:
        alpha, beta = counts.get(skill, (1, 1))
        alpha, beta = counts[skill] = alpha + score, beta + 1 - score
        beliefs.append({"skill": skill, "p_skill": alpha / (alpha + beta)})
    return {"student_id": answer["student_id"], "answer_id": answer["event_id"], "skills": beliefs}
