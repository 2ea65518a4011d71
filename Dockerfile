# The app in this folder, run with no Functions host: docs/guides/events.md.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /sluice ./cmd/sluice

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /sluice /sluice
COPY functions /app/functions
WORKDIR /app
USER 65532:65532
ENTRYPOINT ["/sluice"]
CMD ["run"]
