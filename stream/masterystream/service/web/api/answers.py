"""Sending records to the answers topic."""

from pydantic import Field

from masterystream.core.inputs.entry import Kind
from masterystream.service.web import replies
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import Parameters, Seconds
from masterystream.service.web.bodies import entries_in
from masterystream.service.web.problems import Refused
from masterystream.service.web.submitting import submit_and_wait


class Submission(Parameters):
    wait: bool = Field(False, description="Wait for the agents, and reply with what became of each answer.")
    timeout: Seconds = 5


async def submit_answers(call: Call, asked: Submission) -> Reply:
    """Send one answer or many, in any format that the answers topic takes. Sending again is safe."""
    entries, is_producer = await entries_in(call.request), call.caller.role == "producer"
    if is_producer and any(entry.kind != Kind.ANSWER for entry in entries):
        message = "A producer's token sends answers only. Nothing was accepted: use the main token."
        raise Refused(403, message, "type")
    if not asked.wait:
        await call.api.outbox.append(entries)
    elif (
        results := await submit_and_wait(call.api.outbox, call.api.worker.mailbox, entries, asked.timeout)
    ) is not None:
        if is_producer:  # who could otherwise read anyone by sending them an answer
            for result in results:
                result.update({"mastery": [], "belief": None, "next_task": None})
        return 200, replies.Applied(accepted=len(entries), results=results)
    return 202, replies.Accepted(accepted=len(entries))
