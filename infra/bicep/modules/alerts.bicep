param name string
param location string
param tags object
param emails string[]
param insightsId string
param namespaceIds string[]

resource receivers 'Microsoft.Insights/actionGroups@2023-01-01' = {
  name: name
  location: 'global'
  tags: tags
  properties: {
    groupShortName: 'sluice'
    enabled: true
    emailReceivers: [for (email, i) in emails: { name: 'email-${i}', emailAddress: email }]
    // With no address given, the subscription's owners are told.
    armRoleReceivers: empty(emails) ? [{ name: 'owners', roleId: '8e3af657-a8ff-443c-a75c-2fe8c4bcb635' }] : []
  }
}

resource throttling 'Microsoft.Insights/metricAlerts@2018-03-01' = [
  for (id, i) in namespaceIds: {
    name: '${name}-throttling-${i}'
    location: 'global'
    tags: tags
    properties: {
      description: 'Event Hubs is refusing requests. Raise maximumThroughputUnits.'
      severity: 2
      enabled: true
      scopes: [id]
      evaluationFrequency: 'PT5M'
      windowSize: 'PT15M'
      criteria: {
        'odata.type': 'Microsoft.Azure.Monitor.SingleResourceMultipleMetricCriteria'
        allOf: [
          {
            criterionType: 'StaticThresholdCriterion'
            name: 'throttled'
            metricName: 'ThrottledRequests'
            timeAggregation: 'Total'
            operator: 'GreaterThan'
            threshold: 0
          }
        ]
      }
      actions: [{ actionGroupId: receivers.id }]
    }
  }
]

// Each watches for one message in the handler's log.
var logged = [
  { name: 'lag', message: 'partition lags', severity: 2 }
  { name: 'stalled', message: 'trigger stalled', severity: 1 }
  { name: 'dead-letters', message: 'dead letters', severity: 3 }
]

resource rules 'Microsoft.Insights/scheduledQueryRules@2022-06-15' = [
  for rule in logged: {
    name: '${name}-${rule.name}'
    location: location
    tags: tags
    properties: {
      description: 'The handler logged "${rule.message}". Run sluice status.'
      severity: rule.severity
      enabled: true
      scopes: [insightsId]
      evaluationFrequency: 'PT15M'
      windowSize: 'PT15M'
      // A new workspace has no traces table yet.
      skipQueryValidation: true
      criteria: {
        allOf: [
          {
            query: 'traces | where tostring(parse_json(message).msg) == "${rule.message}"'
            timeAggregation: 'Count'
            operator: 'GreaterThan'
            threshold: 0
          }
        ]
      }
      actions: { actionGroups: [receivers.id] }
    }
  }
]
