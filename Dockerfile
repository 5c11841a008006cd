FROM python:3.13-slim
# For a --repo that is a URL.
RUN apt-get update && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir uv && useradd --uid 1000 midline && install -d -o midline /data

WORKDIR /opt/midline
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY completion completion
COPY indexers indexers
COPY editors editors
# NVIDIA's libraries are most of the image. Build with EXTRAS="" for a CPU.
ARG EXTRAS="--extra cuda"
RUN uv sync --locked --no-dev --no-editable --no-cache $EXTRAS

ENV PATH=/opt/midline/.venv/bin:$PATH MIDLINE_HOME=/data MIDLINE_HOST=0.0.0.0
USER midline
VOLUME /data
EXPOSE 8080
# The first start downloads and converts a model.
HEALTHCHECK --start-period=30m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["midline"]
CMD ["serve"]
