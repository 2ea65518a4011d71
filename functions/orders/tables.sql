IF OBJECT_ID(N'dbo.sluice_marks') IS NULL
CREATE TABLE dbo.sluice_marks (
    [output] nvarchar(250) COLLATE Latin1_General_BIN2 NOT NULL,
    [stream] nvarchar(200) COLLATE Latin1_General_BIN2 NOT NULL,
    [next] bigint NOT NULL,
    [enqueued] bigint NOT NULL,
    [cut] bigint NOT NULL,
    PRIMARY KEY ([output], [stream])
);

IF OBJECT_ID(N'[CustomerOrders]') IS NULL
CREATE TABLE [CustomerOrders] (
    [id] nvarchar(100),
    [firstname] nvarchar(200),
    [lastname] nvarchar(200),
    [Address] nvarchar(400),
    [Email] nvarchar(320),
    [AboutMe] nvarchar(max),
    [YearsOld] int,
    [OrderId] nvarchar(100),
    [CustomerId] nvarchar(100),
    [ProductName] nvarchar(200)
);
