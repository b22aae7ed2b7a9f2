"""Keeps the libraries that we start from reporting to anyone."""

import os

from rg_local.config.bundle_manifest import active_bundle


def disable_telemetry(*, fetching: bool = False) -> None:
    """Turn off the telemetry of vLLM and Hugging Face, and go offline if a bundle is active.

    `fetching` keeps the network on. Call this before those libraries are imported, since some read
    their environment variables only then.
    """
    for switch in (
        "DO_NOT_TRACK",
        "VLLM_NO_USAGE_STATS",
        "HF_HUB_DISABLE_TELEMETRY",
        "HF_HUB_DISABLE_UPDATE_CHECK",
        "DISABLE_SAFETENSORS_CONVERSION",
    ):
        os.environ[switch] = "1"
    os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
    if not fetching and active_bundle():
        os.environ["HF_HUB_OFFLINE"] = "1"
