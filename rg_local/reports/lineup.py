"""What the page knows of a problem: its samples' main results, and where the wrong ones depart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import fmean

from rg_local.answers.intermediate import NumberSet, WrittenNumber, written_numbers
from rg_local.reports.counterparts import Counterparts
from rg_local.reports.departures import Departure, ProblemSamples, Sample
from rg_local.reports.mathematics import typeset
from rg_local.results.result import Result

MOST_RESULTS = 12
LONGEST_QUOTE = 600


def problem_content(results: Sequence[Result], with_text: bool) -> dict[str, object]:
    """Describe a problem that has a wrong sample. A sample is named by its place in `results`."""
    problem = ProblemSamples(results)
    place = {result.id: at for at, result in enumerate(results)}

    def peers(model: str) -> list[Sample]:
        """The right samples to compare with. Those of the same model read most alike."""
        return [one for one in problem.right if one.result.model == model] or problem.right

    counterparts = cache(lambda model: Counterparts(peers(model)))

    def quoted(sample: Sample, sentence: int) -> dict[str, object]:
        start, end = sample.span(sentence)
        quote = sample.text[start:end] if with_text else ""
        pieces = typeset(quote[:LONGEST_QUOTE] + "…" * (len(quote) > LONGEST_QUOTE), inline=True)
        return {"sample": place[sample.result.id], "offset": start, "quote": pieces}

    def described(sample: Sample, departure: Departure) -> dict[str, object]:
        sentence, number = departure.sentence, departure.number
        other = problem.right and counterparts(sample.result.model).of(sample, sentence)
        return {
            "basis": departure.basis,
            "between": departure.between,
            "result": number.written if number and with_text else None,
            "wrong": quoted(sample, sentence),
            "right": quoted(*other) if other else None,
        }

    def endings(sample: Sample) -> dict[str, object]:
        """Where nothing was found, the reader can still compare how two samples conclude."""
        right = [quoted(one, one.answer_sentence) for one in peers(sample.result.model)[:1]]
        wrong = quoted(sample, sample.answer_sentence)
        return {"basis": None, "wrong": wrong, "right": right[0] if right else None}

    found = {sample: problem.departures(sample) for sample in problem.wrong}
    own_results = [one.number for own in found.values() for one in own if one.number]
    return {
        "departures": [
            [described(sample, one) for one in own] or [endings(sample)]
            for sample, own in found.items()
        ],
        "results": [
            {
                "written": number.written if with_text else None,
                "offsets": {place[s.result.id]: offset for s, offset in _offsets(problem, number)},
            }
            for number in (_main_results(problem, own_results) if problem.right else [])
        ],
    }


def _offsets(problem: ProblemSamples, number: WrittenNumber) -> Iterable[tuple[Sample, int]]:
    """Each sample that has a number, and where it first has it."""
    for sample in (*problem.right, *problem.wrong):
        if own := sample.calculation.reaches(number):
            yield sample, sample.span(own.sentence)[0]


def _main_results(
    problem: ProblemSamples, departures: Sequence[WrittenNumber]
) -> list[WrittenNumber]:
    """The results at which samples depart, the answers, and what most answers were made from."""
    samples = [*problem.right, *problem.wrong]
    answers, on_the_way = list[WrittenNumber](), list[WrittenNumber]()
    for sample in samples:
        stated = NumberSet(written_numbers([sample.answer]))
        made_from = sample.calculation.behind(
            sample.answer, sample.answer_sentence, lambda number: not problem.is_given(number)
        )
        for number in {one.value: one for one in made_from if one.is_result}.values():
            if stated.find(number):
                answers.append(number)
            elif not number.is_common:
                on_the_way.append(number)
    chosen = [*_commonest(departures, 5), *_commonest(answers, 3), *_commonest(on_the_way, None)]
    return _in_order(problem, list({one.value: one for one in chosen}.values())[:MOST_RESULTS])


def _commonest(numbers: Sequence[WrittenNumber], count: int | None) -> list[WrittenNumber]:
    by_value = {number.value: number for number in numbers}
    return [by_value[value] for value, _ in Counter(n.value for n in numbers).most_common(count)]


def _in_order(problem: ProblemSamples, numbers: Sequence[WrittenNumber]) -> list[WrittenNumber]:
    """Sort by how many others come before, since a place in the text varies between samples."""
    offsets = {number: dict(_offsets(problem, number)) for number in numbers}

    def earlier(number: WrittenNumber) -> float:
        counts = (
            sum(others.get(sample, at) < at for others in offsets.values())
            for sample, at in offsets[number].items()
        )
        return fmean(list(counts) or [0])

    return sorted(numbers, key=earlier)
