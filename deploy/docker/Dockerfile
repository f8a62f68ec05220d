# A worker's image. From the repository's root:
#
#   docker build -f deploy/docker/Dockerfile -t kiln-worker .
FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/setup.sh deploy/
RUN deploy/setup.sh build
COPY . .
RUN cmake --preset release -DKILN_TESTS=OFF && cmake --build --preset release --target kiln-worker

# Plugins, tools and their libraries come from each build, so the worker is all that it holds.
FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      libboost-json1.81.0 libfmt9 libseccomp2 libssl3 libtomlplusplus3 libzmq5 libzstd1 \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o 7400 -g 7400 /var/lib/kiln
COPY --from=build /src/build/release/bin/kiln-worker /usr/local/bin/kiln-worker
USER 7400:7400
VOLUME /var/lib/kiln
EXPOSE 7400 7401
ENTRYPOINT ["/usr/local/bin/kiln-worker", "--listen", "0.0.0.0:7400", "--http", "0.0.0.0:7401", \
            "--key", "/etc/kiln/worker.key", "--dir", "/var/lib/kiln"]
