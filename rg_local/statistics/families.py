"""Runs tests in families, corrects each family, and tries every finding again."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rg_local.results.measures import Measure
from rg_local.statistics.bootstrap import FEWEST_FOR_TEST, holm
from rg_local.statistics.controls import Controls
from rg_local.statistics.observations import Floats, Observations
from rg_local.statistics.results import LEVEL, Robustness, Test

Variants = Mapping[str, Mapping[str, Floats]]
"""Other values of the measures that read the edges, by a name such as "the attention judge"."""


@dataclass(frozen=True)
class PlannedTest:
    """One test of one measure, which can be run on any version of the data."""

    family: Hashable
    name: str
    run: Callable[[Observations, str, Controls], Test]
    controls_length: bool = False
    fewest_problems: int = FEWEST_FOR_TEST
    """The smallest size at which the simulation shows its error rate to hold."""
    rests_on_limit: bool = False
    """Whether its value depends on the token limit to which the groups were held."""


@dataclass(frozen=True)
class Tester:
    """The data, and the other versions of it in which a finding has to hold too."""

    data: Observations
    controls: Controls
    measures: Sequence[Measure]
    variants: Callable[[], Variants] = dict
    """Called only once a graph has a finding, since reading another judge's graphs takes time."""

    def run(self, plan: Mapping[Hashable, PlannedTest]) -> dict[Hashable, Test]:
        """Run the tests, and set `p_holm` and, where that is significant, `firmness`."""
        tests: dict[Hashable, Test] = {}
        families: dict[Hashable, list[Hashable]] = {}
        for key, planned in plan.items():
            tests[key] = planned.run(self.data, planned.name, self.controls)
            families.setdefault(planned.family, []).append(key)
        for keys in families.values():
            p_values = [tests[key].p for key in keys]
            for place, (key, p) in enumerate(zip(keys, holm(p_values), strict=True)):
                tests[key] = tests[key].model_copy(update={"p_holm": p})
                if tests[key].significant:
                    others = p_values[:place] + p_values[place + 1 :]
                    tests[key] = self._retested(tests[key], plan[key], others)
        return tests

    def _retested(self, test: Test, planned: PlannedTest, other_p: list[float | None]) -> Test:
        def holds(data: Observations, controls: Controls = self.controls) -> bool | None:
            """None if no test can be made."""
            again = planned.run(data, planned.name, controls)
            if again.p is None:
                return None
            has_same_sign = (again.value or 0) * (test.value or 0) > 0
            return has_same_sign and (holm([again.p, *other_p])[0] or 0) < LEVEL

        measure = next((m for m in self.measures if m.name == planned.name), None)
        retests: dict[str, bool | None] = {}
        if measure and (measure.reads_edges or measure.name == "steps"):
            for label, values in self.variants().items():
                if planned.name not in values:
                    continue
                if "steps" not in values:
                    retests[label] = bool(holds(self.data.with_values(values)))
                    continue
                # Another judge may have judged few of the traces. That is a fair test only if
                # this judge's finding holds on those.
                common = self.data.where(~np.isnan(values["steps"][self.data.kept]))
                other = common.with_values(values)
                # Its step counts differ, so the cached projections do not apply.
                controls = Controls(self.controls.bootstrap)
                retests[label] = holds(other, controls) if holds(common) else None
        robustness: Robustness = "firm"
        if test.problems < planned.fewest_problems:
            robustness = "too_few_problems"
        elif planned.rests_on_limit:
            robustness = "token_limit"
        elif False in retests.values():
            robustness = "fragile"
        elif planned.controls_length and measure and measure.topic == "structure":
            robustness = "firm" if holds(self.data, self.controls.with_wait_rate) else "wait_rate"
        return test.model_copy(update={"firmness": robustness, "retests": retests})
