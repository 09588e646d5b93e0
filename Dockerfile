FROM golang:1.26 AS source
WORKDIR /src
COPY . .
ENV CGO_ENABLED=0

FROM source AS build-minimal
RUN go build -tags minimal -trimpath -buildvcs=false -ldflags='-s -w -buildid=' -o /filter-mcp-tools .

# The minimal build has no TLS, so it needs no CA certificates.
FROM scratch AS minimal
COPY --from=build-minimal /filter-mcp-tools /filter-mcp-tools
USER 65532:65532
ENTRYPOINT ["/filter-mcp-tools"]
CMD ["--help"]

FROM source AS build
RUN go build -trimpath -buildvcs=false -ldflags='-s -w -buildid=' -o /filter-mcp-tools .

# The last stage is the default target.
FROM scratch AS full
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /filter-mcp-tools /filter-mcp-tools
USER 65532:65532
ENTRYPOINT ["/filter-mcp-tools"]
CMD ["--help"]
