param name string
param databases string[]
param clientId string

resource ingestors 'Microsoft.Kusto/clusters/databases/principalAssignments@2023-08-15' = [
  for database in databases: {
    name: '${name}/${database}/${guid(clientId, database)}'
    properties: { principalId: clientId, principalType: 'App', role: 'Ingestor', tenantId: tenant().tenantId }
  }
]
