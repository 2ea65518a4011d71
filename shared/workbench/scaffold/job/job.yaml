# yaml-language-server: $schema=../job.schema.json
inputs:
  readings:
    hub: HUB
outputs:
  averages:
    type: sql
    table: TABLE
    columns:
      device: nvarchar(100)
      readings: int
      temperature: float
      windowEnd: datetime2
dashboard:
  Readings: {type: card, y: readings, aggregate: sum}
  Average temperature: {type: line, y: temperature}
  Readings by device: {type: bar, x: device, y: readings, aggregate: sum}
  Latest averages: {type: table}
