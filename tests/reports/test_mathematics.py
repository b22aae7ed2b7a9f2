import pytest

from rg_local.reports.mathematics import typeset


def formulas(text):
    pieces = typeset(text)
    assert "".join(p if isinstance(p, str) else p[0] for p in pieces) == text
    return [piece[0] for piece in pieces if isinstance(piece, list)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"So \(x^2\), $y$, $$z$$ and \[ w \].", [r"\(x^2\)", "$y$", "$$z$$", r"\[ w \]"]),
        (r"It is \boxed{\frac{1}{2}}.", [r"\boxed{\frac{1}{2}}"]),
        ("It costs $5 and $10, or $3+$4.", []),
        ("It costs $10-$20. It is 5$ more.", []),
        ("She pays $2 for each egg and 3$ more.", []),
        ("$35+$40=$<<35+40=75>>75, and $75*0.2=$<<15>>", []),
        ("$HOME/$USER, $Na^+$, the $n$th", ["$Na^+$", "$n$"]),
        (r"\(\text{a {b} c}\) \(\begin{array}{c|c} 1 & 2 \end{array}\) \(\not x\)", []),
        (r"An open \( and then \(x\)", [r"\(x\)"]),
        (r"\(\frac{1}{\) and \(\unknown x\)", []),
        (r"\(\href{https://example.org}{x}\)", []),
        (r"\(\def\a{\a\a}\a\)", []),
        ("\\(" + "{" * 1400 + "x" + "}" * 1400 + "\\)", []),
    ],
    ids=range(13),
)
def test_what_is_typeset(text, expected):
    assert formulas(text) == expected


def test_nothing_of_a_formula_is_lost():
    [[_, _, tree]] = typeset(r"\(50% + 7\)")
    assert [child[2] for child in tree[2:]] == ["50", "%", "+", "7"]
    [[_, is_display, tree]] = typeset(r"\[\begin{aligned} a &= b \\ c &= d \end{aligned}\]")
    assert is_display and str(tree).count("mtr") == 2


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"\binom52 = 10", r"\binom{5}{2} = 10"),
        (r"\sqrt23", r"\sqrt{2}3"),
        (r"a \not= b", r"a \neq b"),
        (r"\mathbb R", r"\mathbb{R}"),
    ],
)
def test_short_spellings_mean_what_they_do_in_tex(written, meant):
    [[_, _, found]], [[_, _, expected]] = (typeset(rf"\({one}\)") for one in (written, meant))
    assert found == expected


def test_text_has_no_backslashes_and_a_bar_spans_its_digits():
    assert typeset(r"\(\text{40%/\$}\)")[0][2] == ["mtext", {}, "40%/$"]
    assert typeset(r"\(\overline{142}\)")[0][2][:2] == ["menclose", {"notation": "top"}]


def test_only_plain_attributes_pass():
    tree = str(typeset(r"\(\style{position:fixed}{x} \class{a}{y} \hspace{9999em} \color{red} z\)"))
    assert "'mi'" in tree and not any(f"'{name}'" in tree for name in ("style", "class", "9999em"))
