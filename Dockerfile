ARG BUILDER=docker.io/library/golang:1.26

FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
ARG TARGETARCH
ARG VERSION=devel
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY pkg pkg
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/node-herald/node-herald/pkg/internal/version.release=$VERSION" \
      -o /out/ ./cmd/herald-...

FROM scratch
COPY --from=build /out/ /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/herald-agent"]
