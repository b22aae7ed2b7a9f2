"""Compares expressions with math-verify, as a process of its own, one request a line.

sympy can run for ever and take all memory, in code that no signal handler interrupts.
"""

import contextlib
import functools
import json
import logging
import math
import resource
import signal
import sys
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


def keep_letter_case() -> None:
    """Patch math-verify to keep the case of symbols, or it would take m/M for M/m.

    It has no option for this. Patching is safe, because nothing else runs in this process.
    """
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig
    from math_verify import parser

    config = ConversionConfig(lowercase_symbols=False)
    parser.latex2sympy = functools.partial(parser.latex2sympy, conversion_config=config)


def main() -> None:
    """Answer each JSON line `[gold, answer, relative_error, timeout]` with true, false or null."""
    keep_letter_case()
    logging.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    equal("x + 1", "1 + x")  # The imports must not count against the first answer's time.
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    print("ready", flush=True)
    for line in sys.stdin:
        gold, answer, relative_error, timeout = json.loads(line)
        # With no handler this ends the process, even if the parent has itself been killed.
        signal.alarm(math.ceil(timeout) + 5)
        try:
            result = equal(gold, answer, relative_error)
        except Exception:
            result = None
        signal.alarm(0)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
