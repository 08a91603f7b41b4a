# From the repository's root:
#   docker build -f docker/Dockerfile -t storyreel .
#   docker build -f docker/Dockerfile -t storyreel:gpu --build-arg KIND=gpu .
# The GPU image gets CUDA from wheels and the driver from the host, so both start from plain Python.
# The full image has the compiler that OpenTimelineIO needs.
FROM python:3.14-trixie AS installed
ARG KIND=cpu
COPY pyproject.toml README.md LICENSE docker/install.sh /source/
COPY src /source/src
RUN /source/install.sh "$KIND" /source /opt/storyreel

FROM python:3.14-slim-trixie

# Contact sheets draw the scripts that there are fonts for. The second has Chinese, Japanese and Korean.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-noto-core fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
COPY --from=installed /opt/storyreel /opt/storyreel

RUN useradd --uid 1000 --create-home storyreel && install -d -o storyreel /data /cache
USER 1000
WORKDIR /data
ENV PATH=/opt/storyreel/bin:$PATH \
    STORYREEL_ARCHIVE=/data/archive.storyreel \
    STORYREEL_CACHE_DIR=/cache/storyreel \
    HF_HOME=/cache/huggingface \
    NUMBA_CACHE_DIR=/cache/numba \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
VOLUME ["/data", "/cache"]

EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/api/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["storyreel"]
CMD ["serve", "--host", "0.0.0.0"]
