import pytest

from rg_local.traces.formulas import find_formulas


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"So \(a. b\) and \[c\] hold.", ["a. b", "c"]),
        ("Take $x + 1$, $$y$$ and $ z - 1 $.", ["x + 1", "y", "z - 1"]),
        ("It is $2 cm$ long.", ["2 cm"]),
        (r"\begin{align*}a &= 1\end{align*}", [r"\begin{align*}a &= 1\end{align*}"]),
        (r"\begin{itemize} \item $x$ \end{itemize}", ["x"]),
        (r"It is \boxed{\frac{1}{2}}.", [r"\boxed{\frac{1}{2}}"]),
        ("设$x$为整数", ["x"]),
        ("She has $5 and he has $10.", []),
        ("She has $ 5 and he has $ 10.", []),
        ("$ 5 + $ 3", []),
        ("Prices are in $ rather than $ per hour.", []),
        (r"From \$5 to \$x, and 5$ or 6$, then $y$.", ["y"]),
        ("2*$3=$<<2*3=6>>6", []),
        (r"An open \( never closes", []),
    ],
)
def test_formulas_are_found_and_prices_are_not(text, expected):
    found = list(find_formulas(text))
    assert [formula.latex for formula in found] == expected
    assert all(text[formula.start : formula.end] == formula.source for formula in found)
