# The arena as a dedicated server. Build it from the repository's root:
#
#   docker build -f deploy/Dockerfile -t arena:0.1.0 .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release -p arena --bin arena

FROM debian:bookworm-slim
COPY --from=build /source/target/release/arena /usr/local/bin/arena
USER 10001:10001
# The server makes its own certificate at start, and keeps it under here.
ENV XDG_STATE_HOME=/tmp
EXPOSE 7777/udp 9100/tcp
# No shell, so that SIGTERM reaches the server.
ENTRYPOINT ["arena", "dedicated", "0.0.0.0:7777"]
