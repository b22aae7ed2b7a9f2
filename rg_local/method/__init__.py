"""The method of "Mapping the Minds of LLMs". docs/method.md says where it departs from the paper.

1. `steps.py` has Algorithm 1, which clusters a trace's units into steps. `scoring.py` is its score.
2. `edges.py` has Algorithm 2, which samples the edges between steps. `votes.py` is its arithmetic.
3. `metrics.py` has the four metrics of the resulting graph.

`asking/` builds the prompts and grammars, and splits a trace that does not fit the judge's context.
"""
