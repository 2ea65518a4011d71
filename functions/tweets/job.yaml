# yaml-language-server: $schema=../job.schema.json
# Stores tweets by language, and keeps the raw events as Avro.
inputs:
  twitter-eh:
    hub: tweets
    compression: gzip
    capture:
      container: capture
      window: 5m
outputs:
  cosmosdb-output:
    type: cosmos
    container: tweets
    partitionKey: lang
