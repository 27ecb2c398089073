# Training on an NVIDIA GPU. Build from the repository's root: docker build -f docker/train.Dockerfile .
# torch and Warp carry their own CUDA libraries, so the small base image is enough.
FROM nvidia/cuda:13.0.2-base-ubuntu24.04

# git is for rsl-rl's logger, the compiler for torch.compile, and libgomp for the mesh libraries.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates g++ git libgomp1 python3.12-dev python3.12-venv \
    && rm -rf /var/lib/apt/lists/*

RUN python3.12 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH

# Isaac Lab is nearly all of the image, so it has a layer that outlasts changes to the source.
WORKDIR /opt/xnav
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt "isaaclab[viser,video]"
COPY pyproject.toml LICENSE README.md ./
COPY source source
COPY configs configs
COPY assets assets
RUN pip install --no-cache-dir --constraint constraints.txt ".[sim]"

# Any user can run it, so that files in mounted folders belong to whoever started the container.
RUN install -d -m 1777 /workspace /cache
ENV HOME=/cache USER=xnav
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["xnav"]
CMD ["--help"]
