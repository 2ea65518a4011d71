package builtin

// The planner turns a call of each of these into something else than a call,
// because it needs lazy arguments, an event's metadata, or gives rows.
var (
	Coalesce = &Function{
		Name: "COALESCE", Group: Special, Params: "value, ...", Args: kinds{Any}, Variadic: true,
		Doc: "Gives the first value that is not NULL.",
	}
	NullIf = &Function{
		Name: "NULLIF", Group: Special, Params: "value, other", Args: kinds{Any, Any},
		Doc: "Gives NULL if the two are equal, and else the first.",
	}
	GetMetadataPropertyValue = &Function{
		Name: "GetMetadataPropertyValue", Group: Special, Params: "input, 'path'", Args: kinds{Any, Any},
		Doc: "Gives an event's metadata: `EventHub`, `IoTHub`, `User` or `EventId`.",
	}
	GetArrayElements = &Function{
		Name: "GetArrayElements", Group: Special, Params: "array", Args: kinds{Any},
		Doc: "In APPLY, gives a row of `ArrayIndex` and `ArrayValue` for each element.",
	}
	GetRecordProperties = &Function{
		Name: "GetRecordProperties", Group: Special, Params: "record", Args: kinds{Any},
		Doc: "In APPLY, gives a row of `PropertyName` and `PropertyValue` for each field.",
	}
)

// CAST and TRY_CAST are part of the grammar. They are here for the docs and for completion.
var specialFunctions = []*Function{
	{
		Name: "CAST", Group: Special, Params: "value AS type", Args: kinds{Any},
		Doc: "Converts a value. If it cannot, the event is set aside.",
	},
	Coalesce,
	GetArrayElements,
	GetMetadataPropertyValue,
	GetRecordProperties,
	NullIf,
	{
		Name: "TRY_CAST", Group: Special, Params: "value AS type", Args: kinds{Any},
		Doc: "Converts a value, or gives NULL if it cannot.",
	},
}
