FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags='-s -w -buildid=' -o /filter-mcp-tools .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /filter-mcp-tools /filter-mcp-tools
USER 65532:65532
ENTRYPOINT ["/filter-mcp-tools"]
CMD ["--help"]
