"""Compares expressions with math-verify, in a worker process.

sympy can run for ever and take all memory, in code that no signal handler interrupts.
"""

import contextlib
import functools
import logging
import math
import resource
import signal
from dataclasses import replace

MEMORY_BYTES = 4 * 2**30


def equal(gold: str, answer: str, relative_error: float = 0) -> bool | None:
    """Whether two LaTeX expressions are mathematically equal, or None if one cannot be parsed."""
    import sympy
    from math_verify import LatexExtractionConfig, parse, verify

    # math-verify's removal of units would also take the t from 2t.
    config = LatexExtractionConfig()
    config = replace(config, normalization_config=replace(config.normalization_config, units=False))
    expected, given = (
        parse(f"\\boxed{{{text}}}", [config], "no_fallback", parsing_timeout=None)
        for text in (gold, answer)
    )
    if not expected or not given:
        return None
    sides = [expected[0], given[0]]
    if all(isinstance(side, sympy.Expr) for side in sides):
        letters = [{c for symbol in side.free_symbols for c in str(symbol)} for side in sides]
        if letters[0] != letters[1] and {c.lower() for c in letters[0]} == {
            c.lower() for c in letters[1]
        }:
            return False
        if letters[0] | letters[1] == {"i"}:
            sides = [side.subs(dict.fromkeys(side.free_symbols, sympy.I)) for side in sides]
    if "%" not in gold + answer and all(isinstance(s, sympy.Expr) and s.is_number for s in sides):
        # math-verify rounds to six decimals, which makes 1e-8 equal 1e-9.
        a, b = (
            side.xreplace({f: sympy.Rational(str(f)) for f in side.atoms(sympy.Float)}).doit()
            for side in sides
        )
        if relative_error and b.is_finite:
            return bool(abs((a - b).evalf(60)) <= relative_error * abs(a))
        if a.is_Rational and b.is_Rational:
            return bool(a == b)
        if a.is_finite and b.is_finite:
            return bool(abs(a.evalf(60) - b.evalf(60)) <= 1e-45 * abs(a.evalf(60)) or a.equals(b))
    return bool(
        verify(
            expected, given, allow_set_relation_comp=True, timeout_seconds=None, raise_on_error=True
        )
    )


@functools.cache
def prepare() -> None:
    """Import the libraries, and limit the memory. Nothing else may run in this process."""
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig
    from math_verify import parser

    # math-verify would take m/M for M/m, and has no option for keeping the case of symbols.
    config = ConversionConfig(lowercase_symbols=False)
    parser.latex2sympy = functools.partial(parser.latex2sympy, conversion_config=config)
    logging.disable()
    equal("x + 1", "1 + x")
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def compare(gold: str, answer: str, relative_error: float, timeout: float) -> bool | None:
    """Call `equal`, and return None if it raises."""
    prepare()  # loky may have replaced the worker since it was prepared, if it had grown large.
    # With no handler this ends the process, even if the parent has itself been killed.
    signal.alarm(math.ceil(timeout) + 5)
    try:
        return equal(gold, answer, relative_error)
    except Exception:
        return None
    finally:
        signal.alarm(0)
