# yaml-language-server: $schema=../job.schema.json
# Feeds a call centre's dashboard: each call, and totals by agent.
# In Azure, name the workspace here (workspace:) or in the setting PowerBI__workspace.
inputs:
  calls:
    hub: calls
outputs:
  live:
    type: powerbi
    dataset: LiveCalls
  totals:
    type: powerbi
    dataset: CallTotals
dashboard:
  Calls in the last minute: {type: card, output: live, last: 1m}
  Average duration (s): {type: card, output: live, y: DurationInSeconds, last: 1m}
  Longest call (s): {type: card, output: live, y: DurationInSeconds, aggregate: max}
  Average duration over time: {type: line, output: live, y: DurationInSeconds, last: 2m}
  Busiest agents: {type: bar, output: totals, x: Agent, y: Count, aggregate: sum}
  Latest calls: {type: table, output: live}
  Totals by agent: {type: table, output: totals}
