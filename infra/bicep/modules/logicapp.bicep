param name string
param location string
param tags object
param appName string
param hub string

resource app 'Microsoft.Web/sites@2023-12-01' existing = {
  name: appName
}

resource workflow 'Microsoft.Logic/workflows@2019-05-01' = {
  name: name
  location: location
  tags: tags
  properties: {
    parameters: { key: { value: listKeys('${app.id}/host/default', '2023-12-01').functionKeys.default } }
    definition: {
      '$schema': 'https://schema.management.azure.com/providers/Microsoft.Logic/schemas/2016-06-01/workflowdefinition.json#'
      contentVersion: '1.0.0.0'
      parameters: { key: { type: 'SecureString' } }
      triggers: { hourly: { type: 'Recurrence', recurrence: { frequency: 'Hour', interval: 1 } } }
      actions: {
        loop: {
          type: 'Foreach'
          foreach: '@range(1, 10)'
          runAfter: {}
          runtimeConfiguration: { concurrency: { repetitions: 1 } }
          actions: {
            post: {
              type: 'Http'
              runAfter: {}
              runtimeConfiguration: { secureData: { properties: ['inputs'] } }
              inputs: {
                method: 'POST'
                uri: 'https://${app.properties.defaultHostName}/api/ingest/${hub}/messages'
                headers: { 'x-functions-key': '@parameters(\'key\')' }
                body: 'hello world @{item()}'
              }
            }
          }
        }
      }
    }
  }
}
