"""One interface over vLLM in process, a vLLM server and transformers."""
