# Any image with glibc, a shell, and python3 (3.11 or later) with its venv module.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
# `dask` makes an image that can also use a Dask cluster, or be its scheduler or a worker.
ARG EXTRAS=""
ENV PIP_CONSTRAINT=/src/constraints.txt PIP_BUILD_CONSTRAINT=/src/constraints.txt PIP_NO_CACHE_DIR=1
WORKDIR /src

# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /opt/fitwire \
 && python3 -c "import sys, tomllib; project = tomllib.load(sys.stdin.buffer)['project']; \
print(*sum((project['optional-dependencies'][extra] for extra in sys.argv[1:]), project['dependencies']), sep='\n')" \
    ${EXTRAS} < pyproject.toml > requirements.txt \
 && /opt/fitwire/bin/pip install --quiet --only-binary :all: --requirement requirements.txt
COPY . .
RUN /opt/fitwire/bin/pip install --quiet --no-deps . \
 && /opt/fitwire/bin/pip check \
 && /opt/fitwire/bin/pip uninstall --quiet --yes pip setuptools

FROM ${BASE_IMAGE}
# The server writes only to /data, /tmp and /dev/shm. HOME is where matplotlib keeps its font cache.
ENV PATH=/opt/fitwire/bin:/usr/local/bin:/usr/bin:/bin FITWIRE_DATA_DIR=/data HOME=/tmp
RUN mkdir /data && chown 10001:10001 /data
COPY --from=build /opt/fitwire /opt/fitwire
USER 10001:10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
  CMD ["python", "-I", "-S", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
CMD ["fitwire", "serve", "--host", "0.0.0.0"]
