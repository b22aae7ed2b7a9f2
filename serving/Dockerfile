# rg-local on vLLM's official image. From the checkout:
#
#   docker build -f serving/Dockerfile -t rg-local .
ARG VLLM_VERSION=0.36.0
FROM vllm/vllm-openai:v${VLLM_VERSION}

WORKDIR /opt/rg-local
COPY pyproject.toml README.md LICENSE ./
COPY examples examples
COPY prompts prompts
COPY rg_local rg_local
COPY serving serving
# The pins keep pip from replacing the builds that the image's kernels were made for.
RUN python3 -m pip list --format=freeze | grep -iE '^(vllm|torch|triton|flashinfer)' >/tmp/pins.txt \
    && python3 -m pip install --no-cache-dir --constraint /tmp/pins.txt . \
    && rg-local --version

ENV VLLM_NO_USAGE_STATS=1 DO_NOT_TRACK=1 HF_HUB_DISABLE_TELEMETRY=1 PATH=/opt/rg-local/serving:$PATH
WORKDIR /work
# The image's own would start a server on every interface.
ENTRYPOINT []
CMD ["rg-local", "--help"]
