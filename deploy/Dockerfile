# From the top of the repository: docker build --file deploy/Dockerfile --tag toolbay .
#
# The container needs a config with a tenant, which user 8420 can read, and a volume for its data:
#   docker run --publish 127.0.0.1:8420:8420 --volume "$PWD/config:/etc/toolbay:ro" --volume toolbay:/var/lib/toolbay toolbay
# Mount the config's folder, and not the file. Commands replace the file, and a mount of it would keep the old one.

FROM rust:1.95-bookworm AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends clang-19 lld-19 libclang-rt-19-dev-wasm32 wasi-libc python3-pip
WORKDIR /src
COPY . .
RUN make install PREFIX=/out

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 8420 --create-home --home-dir /var/lib/toolbay toolbay
COPY --from=build /out /usr/local
USER 8420
ENV HOME=/var/lib/toolbay
EXPOSE 8420
ENTRYPOINT ["toolbay"]
CMD ["serve", "--config", "/etc/toolbay/toolbay.toml", "--http", "0.0.0.0:8420", "--log-json"]
