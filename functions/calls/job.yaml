# Feeds a call centre's dashboard: each call, and totals by agent.
inputs:
  calls:
    hub: calls
outputs:
  live:
    type: sql
    table: LiveCalls
  totals:
    type: sql
    table: CallTotals
