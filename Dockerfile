FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/pleat ./cmd/pleat && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/pleat /pleat
COPY --from=build --chown=nonroot:nonroot /out/data /data
# This address is beyond loopback, so the proxy will not start without --token-file.
ENV PLEAT_LISTEN=:8787 PLEAT_STORE=/data/pleat.db PLEAT_LOG_FORMAT=json
EXPOSE 8787
ENTRYPOINT ["/pleat"]
CMD ["proxy"]
