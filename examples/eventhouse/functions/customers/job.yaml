inputs:
  customers:
    hub: customers
outputs:
  eventhouse:
    type: eventhouse
    database: Sales
    table: Customers
    columns:
      Id: string
      FirstName: string
      LastName: string
      Address: string
      Email: string
      AboutMe: string
      YearsOld: int
      Orders: dynamic
