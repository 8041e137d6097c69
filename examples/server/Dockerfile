# From the top of a checkout: docker build -f examples/server/Dockerfile -t tastebridge .
FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE cli.py registry.yaml ./
COPY core core
COPY plugins plugins
RUN python -m venv /opt/tastebridge && /opt/tastebridge/bin/pip install --no-cache-dir ".[serve]"

FROM python:3.12-slim
COPY --from=build /opt/tastebridge /opt/tastebridge
RUN useradd --uid 1000 --create-home tastebridge && install -d -o tastebridge /data
USER tastebridge
# The store's folder is the volume, since SQLite writes its journal beside the store.
VOLUME /data
WORKDIR /data
ENV PATH=/opt/tastebridge/bin:$PATH TASTEBRIDGE_STORE=/data/tastebridge.db NUMBA_CACHE_DIR=/data/kernels
EXPOSE 8000
# The port opens only when every model is warm, and the first start compiles kernels.
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["tastebridge"]
# On this host the server starts only with TASTEBRIDGE_TOKEN set.
CMD ["serve", "--host", "0.0.0.0"]
