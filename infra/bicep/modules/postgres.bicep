import * as types from '../types.bicep'

param name string
param location string
param tags object
param sku string
param administrator types.administrator

resource server 'Microsoft.DBforPostgreSQL/flexibleServers@2023-06-01-preview' = {
  name: name
  location: location
  tags: tags
  sku: { name: sku, tier: startsWith(sku, 'Standard_B') ? 'Burstable' : 'GeneralPurpose' }
  properties: {
    version: '16'
    storage: { storageSizeGB: 32 }
    authConfig: { activeDirectoryAuth: 'Enabled', passwordAuth: 'Disabled', tenantId: tenant().tenantId }
  }

  // A server takes one change at a time.
  resource fromAzure 'firewallRules' = {
    name: 'AllowAzure'
    properties: { startIpAddress: '0.0.0.0', endIpAddress: '0.0.0.0' }
  }

  resource database 'databases' = {
    name: 'sluice'
    dependsOn: [fromAzure]
  }

  resource admin 'administrators' = {
    name: administrator.?objectId ?? administrator.id
    properties: {
      principalName: administrator.name
      principalType: administrator.type == 'Application' ? 'ServicePrincipal' : administrator.type
      tenantId: tenant().tenantId
    }
    dependsOn: [database]
  }
}
