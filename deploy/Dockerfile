# From the repository's root: docker build -f deploy/Dockerfile -t masterystream .
FROM python:3.13-slim AS build
RUN python -m venv /opt/masterystream
WORKDIR /source
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY stream stream
RUN /opt/masterystream/bin/pip install --no-cache-dir --constraint requirements.txt .

FROM python:3.13-slim
COPY --from=build /opt/masterystream /opt/masterystream
RUN useradd --uid 10001 --create-home masterystream
USER 10001
WORKDIR /home/masterystream
ENV PATH=/opt/masterystream/bin:$PATH \
    NUMBA_CACHE_DIR=/home/masterystream/compiled \
    PYTHONUNBUFFERED=1 \
    MASTERYSTREAM_HTTP_HOST=0.0.0.0 \
    MASTERYSTREAM_HTTP_PORT=6066

# The demo runs the worker's code, which compiles it. On another kind of CPU a worker compiles again at start.
RUN MASTERYSTREAM_HTTP_HOST=127.0.0.1 masterystream demo > /dev/null

EXPOSE 6066
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/health/ready' % os.environ['MASTERYSTREAM_HTTP_PORT'])"]
ENTRYPOINT ["masterystream"]
CMD ["worker"]
