"""What probing some traces will cost, from their tokens alone. It loads no weights."""

from collections import Counter
from dataclasses import dataclass, field

from rg_local.config.probing import ProbeSettings
from rg_local.probes.forcing import ANSWER_TOKENS, option_letters
from rg_local.probes.rollouts import check_context
from rg_local.probes.target import TargetClient, Transcript
from rg_local.traces.record import Trace
from rg_local.util.errors import one_line, printable
from rg_local.util.progress import counted

ENDING_TOKENS = 64
"""The allowance for the closing marker and the words that lead up to a forced answer."""
REREAD_TOKENS = 20
"""About what a probe reads again on a GPU: half a cache block of 16, and its own ending."""
SHOWN = 200


@dataclass
class ProbeCost:
    """The work that is left for one target."""

    traces: int = 0
    probes: int = 0
    prefill: int = 0
    """The tokens of the prompts and the thinking, each counted once."""
    rollouts: int = 0
    rollout_tokens: int = 0
    context: int = 0
    """The most that any request needs."""
    faults: Counter[str] = field(default_factory=Counter)
    example: str = ""

    def add_probes(
        self,
        target: TargetClient,
        trace: Trace,
        transcript: Transcript,
        starts: list[int],
        every: int,
    ) -> None:
        """Count one trace's probes."""
        length = len(transcript.prefix(-1))
        target.check_fit(length)
        self.traces += 1
        self.probes += len(transcript.schedule(starts, every))
        self.prefill += length
        self.context = max(self.context, length + ENDING_TOKENS + ANSWER_TOKENS)
        if not self.example:
            text = transcript.prompt.text + transcript.thinking.closed_after(1) + target.lead_in
            start = len(transcript.prompt.text)
            if len(text) > start + 2 * SHOWN:
                text = f"{text[: start + SHOWN]} [...] {text[-SHOWN:]}"
            kind = "one of its options" if option_letters(trace) else "a short answer"
            self.example = f"The model is shown this, and gives {kind}:\n\n{printable(text)}"

    def add_rollouts(
        self, target: TargetClient, transcript: Transcript, starts: list[int], count: int
    ) -> None:
        """Count one trace's rollouts, as if each were as long as the rest of the trace."""
        needed = check_context(target, transcript)
        left = [len(transcript.tokens) - transcript.cuts[start] for start in [*starts, -1]]
        self.rollouts += count
        self.rollout_tokens += round(count * sum(left) / len(left))
        self.context = max(self.context, needed)

    def describe(self, model: str, label: str, settings: ProbeSettings) -> str:
        """Say what is left to do, and what it will cost."""
        lines = [f"{one_line(model)}, probed by {one_line(label)}:"]
        if self.traces:
            read = self.prefill + REREAD_TOKENS * self.probes
            lines.append(
                f"  {self.probes:,} probes of {counted(self.traces, 'trace')} read about {read:,} "
                f"tokens, {read / self.prefill:.1f} times as many as one pass."
            )
        if self.rollouts:
            lines.append(
                f"  {self.rollouts:,} rollouts, {settings.rollouts} for each trace, write about "
                f"{self.rollout_tokens:,} tokens of thinking, and then their replies."
            )
        lines += [
            f"  {counted(n, 'trace')} will fail: {why}." for why, n in self.faults.most_common(3)
        ]
        return "\n".join(lines if lines[1:] else [*lines, "  Nothing is left to do."])
