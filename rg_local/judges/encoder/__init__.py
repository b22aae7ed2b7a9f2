"""A judge that needs no LLM: embeddings, reuse of words and numbers, and a few fitted weights."""
