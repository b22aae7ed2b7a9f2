"""An input row as it came, which `select` writes back out."""

import json
from collections.abc import Sequence
from typing import Any, Self

from rg_local.util.records import Keyed, digest


class Original(Keyed):
    """One row, and the model's outputs in it before they were split and trimmed."""

    row: str
    """As JSON in ASCII, which also keeps NaN and text that is not valid Unicode."""
    outputs: list[str | None]
    """One for each response. Null where `output_field` has it, or the reasoning came apart."""
    output_field: str | None = None
    prompt: list[dict[str, str]] | None = None
    """The turns before the response, if the row has a conversation of plain text."""

    @classmethod
    def of(
        cls,
        row: dict[str, Any],
        outputs: Sequence[str | None],
        output_field: str | None = None,
        conversation: object = None,
    ) -> Self:
        """Keep a row. `output_field` names the field that is its one whole output, if any is."""
        text, prompt = json.dumps(row, default=str), _prompt(conversation)
        kept = [None] if output_field else list(outputs)
        key = digest([text, kept, output_field, prompt])
        return cls(key=key, row=text, outputs=kept, output_field=output_field, prompt=prompt)

    def output(self, index: int) -> str | None:
        """All that the model wrote in one response, or None if the row does not have it whole."""
        return json.loads(self.row)[self.output_field] if self.output_field else self.outputs[index]


def _prompt(conversation: object) -> list[dict[str, str]] | None:
    turns = conversation if isinstance(conversation, list) else []
    turns = [turn if isinstance(turn, dict) else {} for turn in turns]
    roles = [turn.get("role") for turn in turns]
    if "user" not in roles:
        return None
    turns = turns[: len(roles) - roles[::-1].index("user")]
    if not all(isinstance(turn.get(key), str) for turn in turns for key in ("role", "content")):
        return None
    return [{"role": turn["role"], "content": turn["content"]} for turn in turns]
