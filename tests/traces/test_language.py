import pytest

import rg_local
from rg_local.traces.language import is_english

ENGLISH = "Tom has 12 apples and buys 3 bags of 8.\n\nWait, let me check that.\n\nThe answer is 36."
CHINESE = "汤姆有12个苹果。他又买了3袋。\n\n等等。让我检查一下这个结果。\n\n所以答案是36。"
GERMAN = (
    "Tom hat zwölf Äpfel und kauft drei Tüten mit je acht Äpfeln. Moment, das muss ich noch "
    "einmal prüfen, also rechne ich so: drei mal acht ergibt vierundzwanzig."
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ENGLISH, True),
        ("x = 4", True),
        ("Compute 5 + 3 = 8. Double: 16.", True),
        (r"So \(\alpha\beta\gamma = \text{αβγδ}\), and θ is π/2.", True),
        ("The string is '你好', and we need to return its length, which is 2.", True),
        ("We list them: " + "red green blue, " * 80, True),
        (CHINESE, False),
        (GERMAN, False),
        ("Dus het antwoord is zes, of we hebben een fout gemaakt, want dat is niet zeker.", False),
        (
            "Il faut trouver la somme des deux nombres, puis on vérifie que le total a un sens.",
            False,
        ),
        ("Нужно найти сумму двух чисел.", False),
        (ENGLISH + CHINESE * 3, False),
    ],
)
def test_english_is_told_from_other_languages(text, expected):
    assert is_english(text) == expected


def test_measures_of_english_wording_are_null_in_another_language():
    rows = [{"reasoning": text, "response": "36", "gold": "36"} for text in (ENGLISH, CHINESE)]
    run = rg_local.analyze(rows, judge="encoder", progress=False)
    english, chinese = run
    of_wording = [
        "wait_rate",
        "verify_share",
        "switch_rate",
        "after_answer_share",
        "answer_changes",
    ]
    assert None not in [english.measures[name] for name in of_wording]
    assert {chinese.measures[name] for name in of_wording} == {None}
    assert {step.kind for step in chinese.graph.steps} == {None}
    assert chinese.correct and None not in [
        chinese.measures[n] for n in ("repeated_share", "depth")
    ]
    assert [result.to_dict()["english"] for result in run] == [True, False]
    assert "not in English, and so lack some measures: 1." in str(run.summary())
    assert any("not in English (1)" in caution for caution in rg_local.stats(run).cautions)
