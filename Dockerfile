# Any image with Go, a shell and CA certificates will do. Go cross-compiles, so no emulator is needed.
ARG BUILDER=docker.io/library/golang:1.26

FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
ARG TARGETARCH
ARG VERSION=devel
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY pkg pkg
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/node-herald/node-herald/pkg/internal/version.release=$VERSION" \
      -o /out/ ./cmd/herald-...

FROM scratch
ARG VERSION=devel
LABEL org.opencontainers.image.title=node-herald \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.licenses=Apache-2.0
# The controller calls release channels and webhooks over HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
COPY LICENSE /licenses/
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/herald-agent"]
