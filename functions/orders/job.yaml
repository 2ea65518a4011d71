# yaml-language-server: $schema=../job.schema.json
# Flattens each customer into one row for each order.
inputs:
  evenr-hub-1:
    hub: customers
outputs:
  EventHubs-DB:
    type: sql
    table: CustomerOrders
    columns:
      id: nvarchar(100)
      firstname: nvarchar(200)
      lastname: nvarchar(200)
      Address: nvarchar(400)
      Email: nvarchar(320)
      AboutMe: nvarchar(max)
      YearsOld: int
      OrderId: nvarchar(100)
      CustomerId: nvarchar(100)
      ProductName: nvarchar(200)
