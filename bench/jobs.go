package main

// A job is one query. Its input is named events.
type job struct {
	name   string
	input  input
	query  string
	duckdb string // the same work, with $file for the input
}

var jobs = []job{
	{
		"flatten", orders,
		`SELECT c.Id, c.FirstName, c.LastName, c.Address, c.Email, c.AboutMe, c.YearsOld,
			o.ArrayValue.OrderId, o.ArrayValue.CustomerId, o.ArrayValue.ProductName
		FROM events c CROSS APPLY GetArrayElements(c.Orders) o`,
		`COPY (SELECT * EXCLUDE (Orders), unnest(Orders, recursive := true) FROM read_ndjson($file, columns = {
			Id: 'VARCHAR', FirstName: 'VARCHAR', LastName: 'VARCHAR', Address: 'VARCHAR', Email: 'VARCHAR',
			AboutMe: 'VARCHAR', YearsOld: 'BIGINT',
			Orders: 'STRUCT(OrderId VARCHAR, CustomerId VARCHAR, ProductName VARCHAR)[]'}))` + toJSON,
	},
	{
		"route", tweets,
		`SELECT * FROM events WHERE lang IS NOT NULL`,
		// Unquoted CSV is DuckDB's quickest way to copy text out.
		`COPY (FROM read_ndjson_objects($file) WHERE (json ->> 'lang') IS NOT NULL)
		TO '/dev/stdout' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', USE_TMP_FILE false)`,
	},
	{
		"filter", tweets,
		`SELECT id, text, [user].screen_name FROM events WHERE lang = 'en' AND [user].followers_count > 100`,
		`COPY (SELECT id, text, "user".screen_name FROM read_ndjson($file, columns = {
			id: 'BIGINT', text: 'VARCHAR', lang: 'VARCHAR',
			"user": 'STRUCT(screen_name VARCHAR, followers_count BIGINT)'})
		WHERE lang = 'en' AND "user".followers_count > 100)` + toJSON,
	},
	{
		"window", calls,
		`SELECT System.Timestamp() AS WindowEnd, Agent, COUNT(*) AS Calls, AVG(DurationInSeconds) AS AvgDuration
		FROM events TIMESTAMP BY CreatedAt GROUP BY Agent, TumblingWindow(second, 30)`,
		`COPY (SELECT epoch_ms((epoch_ms(CreatedAt) + 29999) // 30000 * 30000) AS WindowEnd,
			Agent, count(*) AS Calls, avg(DurationInSeconds) AS AvgDuration
		FROM read_ndjson($file, columns = {Agent: 'VARCHAR', DurationInSeconds: 'BIGINT', CreatedAt: 'TIMESTAMP'})
		GROUP BY ALL)` + toJSON,
	},
}

const toJSON = ` TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false)`

// The features are compared with this filter, which passes one call in nine.
const (
	plainFilter = `SELECT CallId, Agent FROM events WHERE DurationInSeconds > 1600`
	timed       = ` FROM events TIMESTAMP BY CreatedAt `
	totals      = `SELECT Agent, COUNT(*) AS n, AVG(DurationInSeconds) AS mean` + timed + `GROUP BY Agent, `
)

func onCalls(name, query string) job { return job{name: name, input: someCalls, query: query} }

func filtering(name string, in input) job { return job{name: name, input: in, query: plainFilter} }

var features = []job{
	onCalls("tumbling window", totals+`TumblingWindow(second, 30)`),
	onCalls("hopping window, 12 hops", totals+`HoppingWindow(second, 60, 5)`),
	onCalls("sliding window", totals+`SlidingWindow(second, 30) HAVING COUNT(*) > 180`),
	onCalls("session window", totals+`SessionWindow(second, 1, 60) OVER (PARTITION BY Agent)`),
	onCalls("snapshot window", totals+`System.Timestamp() HAVING COUNT(*) > 1`),
	onCalls("10 groups", `SELECT COUNT(*) AS n`+timed+`GROUP BY DurationInSeconds % 10, TumblingWindow(hour, 1)`),
	onCalls("a group for each event", `SELECT CallId, COUNT(*) AS n`+timed+`GROUP BY CallId, TumblingWindow(hour, 1)`),
	onCalls("COUNT(DISTINCT)",
		`SELECT Agent, COUNT(DISTINCT DurationInSeconds) AS n`+timed+`GROUP BY Agent, TumblingWindow(second, 30)`),
	onCalls("percentile",
		`SELECT Agent, PERCENTILE_CONT(0.9) OVER (ORDER BY DurationInSeconds) AS p`+timed+
			`GROUP BY Agent, TumblingWindow(second, 30)`),
	onCalls("TopOne",
		`SELECT TopOne() OVER (ORDER BY DurationInSeconds DESC) AS top`+timed+
			`GROUP BY Agent, TumblingWindow(second, 30)`),
	onCalls("stream join", `SELECT a.CallId, b.CallId AS Other
		FROM events a TIMESTAMP BY CreatedAt JOIN events b TIMESTAMP BY CreatedAt
		ON a.Agent = b.Agent AND DATEDIFF(millisecond, a, b) BETWEEN 1 AND 20`),
	onCalls("reference join",
		`SELECT e.CallId, a.Team FROM events e JOIN agents a ON e.Agent = a.Agent WHERE a.Team = 3`),
	onCalls("LAG",
		`SELECT CallId`+timed+
			`WHERE LAG(DurationInSeconds) OVER (PARTITION BY Agent LIMIT DURATION(minute, 1)) > 1600`),
	onCalls("ISFIRST", `SELECT CallId`+timed+`WHERE ISFIRST(second, 2) OVER (PARTITION BY Agent) = 1`),
	onCalls("AVG OVER",
		`SELECT CallId`+timed+`WHERE AVG(DurationInSeconds) OVER (PARTITION BY Agent LIMIT DURATION(minute, 1)) > 940`),
	onCalls("MATCH_RECOGNIZE", `SELECT *`+timed+`MATCH_RECOGNIZE (LIMIT DURATION(minute, 1) PARTITION BY Agent
		MEASURES Last(B.CallId) AS CallId AFTER MATCH SKIP TO NEXT ROW PATTERN (A B)
		DEFINE A AS A.DurationInSeconds > 1200, B AS B.DurationInSeconds < 600) AS m`),
	onCalls("LIKE", `SELECT CallId, Agent FROM events WHERE CallId LIKE '%ab%'`),
	onCalls("LIKE with a set", `SELECT CallId, Agent FROM events WHERE CallId LIKE '%[a-c]_ff%'`),
	onCalls("REGEXMATCH", `SELECT CallId, Agent FROM events WHERE REGEXMATCH(CallId, '[a-c]\d+f-') > 0`),
	onCalls("string functions",
		`SELECT CallId FROM events WHERE CONCAT(UPPER(LEFT(Agent, 1)), SUBSTRING(Agent, 9, 1)) = 'A7'`),
	onCalls("date functions", `SELECT CallId FROM events WHERE DATEPART(second, DATEADD(minute, 5, CreatedAt)) < 6`),
	onCalls("ST_DISTANCE",
		`SELECT CallId FROM events
		WHERE ST_DISTANCE(CreatePoint(DurationInSeconds / 100.0, 1), CreatePoint(0, 0)) < 250000`),
	onCalls("ST_WITHIN",
		`SELECT CallId FROM events
		WHERE ST_WITHIN(CreatePoint(DurationInSeconds / 100.0, 1), 'POLYGON((0 0,2 0,2 2,0 2,0 0))') = 1`),
	onCalls("JavaScript function", `SELECT CallId FROM events WHERE udf.minutes(DurationInSeconds) > 26`),
	filtering("gzip", gzipCalls),
	filtering("CSV", csvCalls),
	filtering("Avro", avroCalls),
	filtering("indented", indentedCalls),
	filtering("single quotes", quotedCalls),
	filtering("keys in any order", shuffledCalls),
	filtering("204 fields", wideCalls),
	filtering("40 levels deep", deepCalls),
	filtering("heavy escapes", escapedCalls),
}

const minutesUDF = `function main(seconds) { return Math.round(seconds / 60); }`
