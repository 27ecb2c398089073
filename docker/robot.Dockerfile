# The base install and the Go2's controller, with no torch or simulator.
# Build from the root: docker build -f docker/robot.Dockerfile .
FROM python:3.12-slim-bookworm AS build

WORKDIR /opt/xnav
COPY pyproject.toml constraints.txt LICENSE README.md ./
COPY source source
COPY configs configs
COPY assets assets
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt ".[go2]"

FROM python:3.12-slim-bookworm

COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
RUN install -d -m 1777 /workspace
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["xnav"]
CMD ["--help"]
