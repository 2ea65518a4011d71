import { serviceBus } from '../types.bicep'
import { roles, assignment } from 'roles.bicep'

param name string
param location string
param tags object
param bus serviceBus
param principalId string

// A message's id is its row's, so this drops a request that was sent again.
var dropRepeats = { requiresDuplicateDetection: true, duplicateDetectionHistoryTimeWindow: 'PT1H' }

resource namespace 'Microsoft.ServiceBus/namespaces@2021-11-01' = {
  name: name
  location: location
  tags: tags
  sku: { name: 'Standard', tier: 'Standard' }
  properties: { disableLocalAuth: true }
}

resource queues 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = [
  for queue in bus.queues: {
    parent: namespace
    name: replace(queue, '/', '~')
    properties: dropRepeats
  }
]

resource topics 'Microsoft.ServiceBus/namespaces/topics@2021-11-01' = [
  for topic in bus.topics: {
    parent: namespace
    name: replace(topic, '/', '~')
    properties: dropRepeats
  }
]

resource queueRoles 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for (queue, i) in bus.queues: if (principalId != '') {
    scope: queues[i]
    name: guid(queues[i].id, principalId, roles.busSender)
    properties: assignment(roles.busSender, principalId)
  }
]

resource topicRoles 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for (topic, i) in bus.topics: if (principalId != '') {
    scope: topics[i]
    name: guid(topics[i].id, principalId, roles.busSender)
    properties: assignment(roles.busSender, principalId)
  }
]
