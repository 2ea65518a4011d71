package builtin

import "sluice/shared/query/value"

// The functions that need rows, state or lazy arguments. The planner checks a
// call against its entry here, and the engine runs it.

var aggregateFunctions = []*Function{
	aggregate("AVG", "number", 1, 0, "Gives the mean, as a float."),
	aggregate("Collect", "[value]", 1, 1, "Gives an array of the values, or of the whole events, in time order."),
	aggregate("CollectTop", "count [, value]", 2, 1, "With `OVER (ORDER BY ...)`, gives the first few as an array of `{rank, value}`."),
	aggregate("COUNT", "* or [DISTINCT] value", 1, 1, "Counts the rows, the values that are not NULL, or the different ones."),
	aggregate("MAX", "value", 1, 0, "Gives the greatest number or date, or the last text if it is cast to nvarchar(max)."),
	aggregate("MIN", "value", 1, 0, "Gives the least number or date, or the first text if it is cast to nvarchar(max)."),
	aggregate("PERCENTILE_CONT", "fraction", 1, 0, "With `OVER (ORDER BY number)`, gives the percentile, interpolated."),
	aggregate("PERCENTILE_DISC", "fraction", 1, 0, "With `OVER (ORDER BY value)`, gives the first value whose share reaches the fraction."),
	aggregate("STDEV", "number", 1, 0, "Gives the standard deviation of a sample; NULL for one value."),
	aggregate("STDEVP", "number", 1, 0, "Gives the standard deviation of a population."),
	aggregate("SUM", "number", 1, 0, "Adds exactly and rounds once. The sum is a bigint unless a value is a float."),
	aggregate("TopOne", "[value]", 1, 1, "With `OVER (ORDER BY ...)`, gives the first value, or whole event. Of equals, the earliest wins."),
	aggregate("VAR", "number", 1, 0, "Gives the variance of a sample; NULL for one value."),
	aggregate("VARP", "number", 1, 0, "Gives the variance of a population."),
}

var analyticFunctions = []*Function{
	uncoded(Analytic, "AnomalyDetection_ChangePoint", "number, confidence, historySize", 3, 0,
		"Gives `{IsAnomaly, Score}` for a lasting change of level."),
	uncoded(Analytic, "AnomalyDetection_SpikeAndDip", "number, confidence, historySize, mode", 4, 0,
		"Gives `{IsAnomaly, Score}` for one unusual value. The mode is `'spikes'`, `'dips'` or `'spikesanddips'`."),
	uncoded(Analytic, "ISFIRST", "unit, length", 2, 0, "Gives 1 for the first event of each tumbling interval, and else 0."),
	uncoded(Analytic, "LAG", "value [, offset [, default]]", 3, 2, "Gives the value from an earlier event."),
	uncoded(Analytic, "LAST", "value [, default]", 2, 1, "Gives the value from the latest event that passes WHEN, this one included."),
}

var specialFunctions = []*Function{
	uncoded(Special, "CAST", "value AS type", 1, 0, "Converts a value. If it cannot, the event is set aside."),
	{
		Name: "COALESCE", Group: Special, Params: "value, ...", Args: kinds{Any}, Variadic: true,
		Doc: "Gives the first value that is not NULL.",
	},
	uncoded(Special, "GetArrayElements", "array", 1, 0, "In APPLY, gives a row of `ArrayIndex` and `ArrayValue` for each element."),
	uncoded(Special, "GetMetadataPropertyValue", "input, 'path'", 2, 0, "Gives an event's metadata: `EventHub`, `IoTHub`, `User` or `EventId`."),
	uncoded(Special, "GetRecordProperties", "record", 1, 0, "In APPLY, gives a row of `PropertyName` and `PropertyValue` for each field."),
	uncoded(Special, "NULLIF", "value, other", 2, 0, "Gives NULL if the two are equal, and else the first."),
	uncoded(Special, "TRY_CAST", "value AS type", 1, 0, "Converts a value, or gives NULL if it cannot."),
}

func aggregate(name, params string, count, optional int, doc string) *Function {
	return uncoded(Aggregate, name, params, count, optional, doc)
}

func uncoded(group Group, name, params string, count, optional int, doc string) *Function {
	return &Function{Name: name, Group: group, Params: params, Doc: doc, Args: make([]value.Kind, count), Optional: optional}
}
