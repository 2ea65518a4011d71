import * as types from '../types.bicep'

param name string
param location string
param tags object
param sku string
param administrator types.administrator

resource server 'Microsoft.Sql/servers@2021-11-01' = {
  name: name
  location: location
  tags: tags
  properties: {
    minimalTlsVersion: '1.2'
    administrators: {
      administratorType: 'ActiveDirectory'
      azureADOnlyAuthentication: true
      login: administrator.name
      sid: administrator.id
      principalType: administrator.type
      tenantId: tenant().tenantId
    }
  }

  resource database 'databases' = {
    name: 'sluice'
    location: location
    tags: tags
    sku: { name: sku }
  }

  // A function app has no fixed address. This admits Azure's, and sign-in is still by Entra alone.
  resource fromAzure 'firewallRules' = {
    name: 'AllowAllWindowsAzureIps'
    properties: { startIpAddress: '0.0.0.0', endIpAddress: '0.0.0.0' }
  }
}
