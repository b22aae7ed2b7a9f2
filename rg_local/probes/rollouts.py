"""Lets the model go on from the starts of steps, to find the step that lost or won the answer."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rg_local.answers.extract import stated_answer
from rg_local.engines.base import Completion
from rg_local.probes.grading import AnswerGrader
from rg_local.probes.records import Outcome, Rollout, Rollouts, StepRate, Turn
from rg_local.probes.target import TargetClient, Transcript
from rg_local.probes.turning import Search
from rg_local.readers.values import clean
from rg_local.traces.reasoning import split_reasoning
from rg_local.traces.record import Trace
from rg_local.util.concurrency import gather
from rg_local.util.errors import TraceError
from rg_local.util.progress import Progress
from rg_local.util.records import Usage, digest

BATCH = 8
"""The rollouts of a trace that run at once. Each batch is placed by the ones before it."""
ROOM = 2048
"""With no `max_tokens`, an output may grow to twice the trace's thinking, plus this."""
_OUTCOMES: dict[bool | None, Outcome] = {True: "right", False: "wrong", None: "ungraded"}


def output_limit(target: TargetClient, transcript: Transcript) -> int:
    """The most tokens in a rollout's whole output, the part that it is given included.

    It is the same at every step, so that no step's rollouts have more room than another's.
    """
    sampling = target.config.sampling
    if "max_tokens" in sampling.model_fields_set:
        return sampling.max_tokens
    return 2 * len(transcript.tokens) + ROOM


def check_context(target: TargetClient, transcript: Transcript) -> int:
    """Return the context in which all of a trace's rollouts fit. Raises if the target has less.

    With less room than was asked for, the context would decide which rollouts finish.
    """
    output = max(output_limit(target, transcript), len(transcript.tokens) + 1)
    target.check_fit(needed := len(transcript.prompt.tokens) + output, "lower --max-tokens, or ")
    return needed


@dataclass(frozen=True)
class RolloutJob:
    """The rollouts of one trace."""

    target: TargetClient
    trace: Trace
    transcript: Transcript
    step_starts: Sequence[int]
    seed: int
    grader: AnswerGrader
    progress: Progress
    stored: Callable[[str], Rollout | None]
    save: Callable[[Rollout], None]
    """Each rollout is saved as it ends. A stop then loses none, and a larger count reuses them."""

    async def run(self, key: str, count: int, is_right: bool) -> Rollouts:
        """Spend `count` rollouts. In a right trace the turn is a rise, and otherwise a fall."""
        check_context(self.target, self.transcript)
        search = Search(len(self.step_starts), int(digest([self.seed, self.trace.text_key]), 16))
        other_outcome: Outcome = "wrong" if is_right else "right"
        done, numbers = list[Rollout](), Counter[int]()
        # They share the prefix, and each writes about half a trace.
        async with self.target.admission.reserved(BATCH // 2 * len(self.transcript.prefix(-1))):
            while len(done) < count:
                batch = []
                for step in search.next_places(BATCH)[: count - len(done)]:
                    batch.append((step, numbers[step]))
                    numbers[step] += 1
                for rollout in await gather(self._rollout(*place) for place in batch):
                    done.append(rollout)
                    is_graded = rollout.outcome in ("right", "wrong")
                    search.add(
                        rollout.step, rollout.outcome == other_outcome if is_graded else None
                    )

        turn = example = None
        if fall := search.fall():
            before, after = (1 - rate if is_right else rate for rate in (fall.before, fall.after))
            turn = Turn(
                step=fall.step,
                before=before,
                after=after,
                probability=fall.probability,
            )
            others = (r for r in done if r.outcome == other_outcome and r.step <= fall.step)
            example = min(others, key=lambda r: (-r.step, len(r.text)), default=None)
        return Rollouts(
            key=key,
            sought="won" if is_right else "lost",
            steps=[step_rate(step, done) for step in sorted(numbers)],
            turn=turn,
            example=example,
            target_usage=sum((rollout.target_usage for rollout in done), Usage()),
        )

    async def _rollout(self, step: int, number: int) -> Rollout:
        target, transcript = self.target, self.transcript
        units = [*self.step_starts, len(self.trace.units)][step]
        key = digest([self.trace.key, step, units, number])
        if stored := self.stored(key):
            return stored

        prompt = transcript.prefix(units)
        count = self.progress.token_counter()
        request = Completion(
            prompt,
            max_tokens=max(output_limit(target, transcript) - transcript.cuts[units], 1),
            # On a GPU, one seed at two steps would share its noise between them.
            seed=int(digest([self.seed, self.trace.text_key, units, number])[:15], 16),
            on_tokens=count,
            **target.config.sampling.model_dump(exclude={"max_tokens"}),
        )
        reply = await target.engine.generate(request)
        if reply.stop_reason == "error":
            raise TraceError("the engine gave up on a rollout")
        request.check(reply)
        count(reply.generated_tokens)
        self.progress.replied(1, 0)

        text, answer = clean(reply.text), None
        outcome: Outcome = "cut_off"
        if reply.stop_reason == "stop":
            outcome = "ungraded"
            if (replied := self._reply_of(units, text)) is not None:
                grade = await self.grader.grade_reply(replied)
                answer, outcome = grade.extracted, _OUTCOMES[grade.correct]
        usage = Usage(
            requests=1,
            prompt_tokens=reply.prompt_tokens,
            cached_tokens=reply.cached_tokens,
            generated_tokens=reply.generated_tokens,
        )
        rollout = Rollout(
            key=key,
            trace=self.trace.key,
            step=step,
            text=text,
            answer=answer,
            outcome=outcome,
            target_usage=usage,
        )
        self.save(rollout)
        return rollout

    def _reply_of(self, units: int, written: str) -> str | None:
        """The text in which a finished rollout has its answer."""
        thinking, config = self.transcript.thinking, self.target.config
        output = thinking.text[: thinking.cuts[units]] + written
        if reply := split_reasoning(output, config.think_start, config.think_end).answer:
            return reply
        if not thinking.closing:
            return output
        # It stopped inside its thinking, as at a call of a tool. Its last number is no answer.
        return written if stated_answer(written) else None


def step_rate(step: int, rollouts: Sequence[Rollout]) -> StepRate:
    """Count the rollouts from one step."""
    from statsmodels.stats.proportion import proportion_confint

    counts = Counter(rollout.outcome for rollout in rollouts if rollout.step == step)
    right, graded = counts["right"], counts["right"] + counts["wrong"]
    rate = low = high = None
    if graded:
        rate = right / graded
        low, high = proportion_confint(right, graded, method="wilson")
        # Rounding can put a rate of 0 or 1 outside its own interval.
        low, high = min(low, rate), max(high, rate)
    return StepRate(
        step=step,
        right=right,
        wrong=counts["wrong"],
        cut_off=counts["cut_off"],
        ungraded=counts["ungraded"],
        success_rate=rate,
        low=low,
        high=high,
    )
