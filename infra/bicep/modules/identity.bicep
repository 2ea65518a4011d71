param name string
param location string
param tags object
param existingId string

resource made 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = if (existingId == '') {
  name: name
  location: location
  tags: tags
}

var properties = existingId == '' ? made.properties : reference(existingId, '2023-01-31')

output id string = existingId == '' ? made.id : existingId
output name string = existingId == '' ? name : last(split(existingId, '/'))
output clientId string = properties.clientId
output principalId string = properties.principalId
