import pytest

from rg_local.studies.problems.open_ended import _flaw, needs_options
from rg_local.studies.problems.read import read_problems
from rg_local.studies.problems.sources import KNOWN, Source
from rg_local.traces.problem import Problem
from rg_local.util.errors import RgLocalError
from tests.support.paths import real_data, write_rows
from tests.support.problems import gpqa_row, sums, write_table


def read(path, **options):
    return read_problems(Source(source=str(path), **options))


@pytest.mark.parametrize(
    ("row", "answer", "solution"),
    [
        (sums([1])[0], "11", "Add ten to 1: 11."),
        ({"problem": "Q", "solution": r"So $\boxed{2}$.", "answer": "2"}, "2", r"So $\boxed{2}$."),
        ({"problem": "Q", "solution": r"So $\boxed{2}$."}, "2", r"So $\boxed{2}$."),
        ({"Problem": "Q", "Answer": 0}, "0", None),
        ({"question": "Q", "answer": r"$\boxed{5}$"}, "5", None),
    ],
)
def test_the_usual_layouts(row, answer, solution, tmp_path):
    [problem] = read(write_rows(tmp_path / "p.jsonl", [row]))
    assert (problem.answer, problem.solution) == (answer, solution)


def test_gpqas_csv(tmp_path):
    [problem] = read(write_table(tmp_path / "g.csv", [gpqa_row("rec1", 'Two\n"lines"', "4 kg")]))
    assert (problem.id, problem.question, problem.answer) == ("rec1", 'Two\n"lines"', "4 kg")
    assert problem.wrong_options == [f"wrong option {n}" for n in (1, 2, 3)]
    assert problem.metadata == {"subdomain": "Arithmetic", "high_level_domain": "Invented"}


def test_fields_can_be_named_and_a_repeated_question_counts_once(tmp_path, caplog):
    path = write_table(tmp_path / "p.csv", [{"Aufgabe": "Q", "Wert": "1"}] * 2)
    [problem] = read(path, fields={"question": "Aufgabe", "answer": "Wert"})
    assert problem.answer == "1" and "repeats 1 questions" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*sums([1]), {"question": "Q"}], "line 2: the answer is missing"),
        ([{"task": "Q", "answer": "1"}], "the question is missing"),
        ([{"question": "Q", "choices": ["a", "b"], "answer": 1}], "options that the target"),
        ([row | {"id": 1} for row in sums([1, 2])], "share an id"),
        ([{"question": "Q", "A": "x", "B": "y", "answer": "B"}], "options that the target"),
        ([{"question": "Q", "answer": 11, "reference": "2001"}], "could each be the answer"),
        ([], "holds no problem"),
    ],
)
def test_bad_problems_are_an_error(rows, message, tmp_path):
    with pytest.raises(RgLocalError, match=message):
        read(write_rows(tmp_path / "p.jsonl", rows))


def test_known_datasets_are_asked_for_by_config_and_split_and_gpqa_says_how_to_get_in(monkeypatch):
    import datasets

    def load_dataset(name, config, split):
        if (name, config, split) != ("openai/gsm8k", "main", "test"):
            raise FileNotFoundError("gated")
        return datasets.Dataset.from_list(sums([1, 2]))

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert [problem.answer for problem in read("gsm8k")] == ["11", "12"]
    with pytest.raises(RgLocalError, match="hf auth login"):
        read("gpqa-diamond")
    assert {known.exemplars for known in KNOWN.values()} - {None} <= KNOWN.keys()


def test_real_gsm8k():
    problems = read(real_data("problems/gsm8k-test.jsonl"))
    assert len(problems) == 200
    assert all(p.answer.replace(",", "").lstrip("-").isdigit() for p in problems)
    assert not any("<<" in p.solution or "####" in p.solution for p in problems)


@pytest.mark.parametrize(
    ("question", "answer", "needs"),
    [
        ("Which of the following gases is the lightest?", "helium", True),
        ("Which one of the metals below floats?", "lithium", True),
        ("Select the correct statement about ice.", "It floats.", True),
        ("These are all noble gases except:", "neon", True),
        ("What melts ice?", "All of the above", True),
        ("Consider the following reaction. What is the product?", "water", False),
        ("What is the major product of the following reaction?", "water", False),
        ("For a suitable choice of gauge, what is the field?", "0", False),
    ],
)
def test_questions_that_point_to_their_options(question, answer, needs):
    assert needs_options(Problem(id="", question=question, answer=answer)) is needs


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        ("What noble gas is the lightest?", None),
        ("Why is helium the lightest noble gas?", "gave away the answer"),
        ("Which one of the following noble gases is lightest?", "still points to the options"),
        ("What?", "lost most of the question"),
        ("Which of the options is the lightest noble gas?", "still points to the options"),
    ],
)
def test_a_rewriting_is_checked(text, flaw):
    problem = Problem(id="", question="Which of these is the lightest noble gas?", answer="Helium")
    assert _flaw(problem, text) == flaw


def test_matharenas_problem_idx_is_the_id(tmp_path):
    rows = [{"problem_idx": 7, "problem": "What is 1 plus 2?", "answer": 3}]
    assert [problem.id for problem in read(write_rows(tmp_path / "aime.jsonl", rows))] == ["7"]
