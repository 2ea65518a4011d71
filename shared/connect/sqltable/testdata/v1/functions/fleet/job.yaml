inputs:
  pings: {hub: pings, partitions: 1}
time: {lateArrival: unlimited}
outputs:
  averages:
    type: sql
    columns: {truck: nvarchar(20), mean: "decimal(9,2)", fuel: real, windowEnd: datetime}
  seen:
    type: sql
    columns: {truck: nvarchar(20), at: datetime}
  trips: {type: sql, mode: upsert, key: trip, accumulate: n, columns: {trip: guid, n: int}}
  days: {type: postgres, mode: upsert, key: day, accumulate: n}
