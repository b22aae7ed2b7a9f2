"""The versions of the libraries that can affect a result, which a run records."""

import contextlib
import importlib.metadata
import platform

LIBRARIES = (
    "rg-local",
    "math-verify",
    "numpy",
    "outlines",
    "outlines-core",
    "pint",
    "sentence-transformers",
    "sympy",
    "tokenizers",
    "torch",
    "transformers",
    "vllm",
)


def library_versions() -> dict[str, str]:
    """The version of Python, and of each of those libraries that is installed."""
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[library] = importlib.metadata.version(library)
    return versions
