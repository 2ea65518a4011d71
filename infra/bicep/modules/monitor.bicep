import { roles, assignment } from 'roles.bicep'

param name string
param location string
param tags object
param existingId string
param principalId string

resource workspace 'Microsoft.OperationalInsights/workspaces@2023-09-01' = if (existingId == '') {
  name: name
  location: location
  tags: tags
  properties: { sku: { name: 'PerGB2018' }, retentionInDays: 30, workspaceCapping: { dailyQuotaGb: 1 } }
}

// With local sign-in off, the connection string is an address and no secret. host.json does the sampling.
resource insights 'Microsoft.Insights/components@2020-02-02' = if (existingId == '') {
  name: name
  location: location
  tags: tags
  kind: 'web'
  properties: { Application_Type: 'web', WorkspaceResourceId: workspace.id, DisableLocalAuth: true }
}

resource publisher 'Microsoft.Authorization/roleAssignments@2022-04-01' = if (existingId == '' && principalId != '') {
  scope: insights
  name: guid(insights.id, principalId, roles.metricsPublisher)
  properties: assignment(roles.metricsPublisher, principalId)
}

output id string = existingId == '' ? insights.id : existingId
output connectionString string = existingId == ''
  ? insights.properties.ConnectionString
  : reference(existingId, '2020-02-02').ConnectionString
