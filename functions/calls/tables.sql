IF OBJECT_ID(N'dbo.sluice_marks') IS NULL
CREATE TABLE dbo.sluice_marks (
    [output] nvarchar(250) COLLATE Latin1_General_BIN2 NOT NULL,
    [stream] nvarchar(200) COLLATE Latin1_General_BIN2 NOT NULL,
    [next] bigint NOT NULL,
    [enqueued] bigint NOT NULL,
    [cut] bigint NOT NULL,
    PRIMARY KEY ([output], [stream])
);

IF OBJECT_ID(N'[LiveCalls]') IS NULL
CREATE TABLE [LiveCalls] (
    [CallId] nvarchar(max),
    [DurationInSeconds] nvarchar(max),
    [CallTimeStampStr] nvarchar(max)
);

IF OBJECT_ID(N'dbo.sluice_marks') IS NULL
CREATE TABLE dbo.sluice_marks (
    [output] nvarchar(250) COLLATE Latin1_General_BIN2 NOT NULL,
    [stream] nvarchar(200) COLLATE Latin1_General_BIN2 NOT NULL,
    [next] bigint NOT NULL,
    [enqueued] bigint NOT NULL,
    [cut] bigint NOT NULL,
    PRIMARY KEY ([output], [stream])
);

IF OBJECT_ID(N'[CallTotals]') IS NULL
CREATE TABLE [CallTotals] (
    [Agent] nvarchar(max),
    [Count] nvarchar(max),
    [AvgDuration] nvarchar(max),
    [WindowEnd] nvarchar(max)
);
