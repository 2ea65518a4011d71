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
