"""Opens the engine that a model's spec names."""

from rg_local.config.settings import EngineSettings
from rg_local.engines.base import Engine
from rg_local.engines.hf import TransformersEngine
from rg_local.engines.vllm_local import VllmEngine


async def open_engine(settings: EngineSettings) -> Engine:
    """Find the model or connect to its server. No weights are loaded until the engine starts."""
    if urls := settings.spec.urls:
        from rg_local.engines.pool import ServerPool
        from rg_local.engines.server import ServerEngine

        if len(urls) > 1:
            return await ServerPool.connect(urls, settings)
        return await ServerEngine.connect(urls[0], settings)
    return VllmEngine(settings) if settings.spec.kind == "vllm" else TransformersEngine(settings)
