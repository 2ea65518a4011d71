package builtin

import (
	"sluice/shared/query/engine/analytic"
	"sluice/shared/query/value"
)

var analyticFunctions = []*Function{
	{
		Name: "AnomalyDetection_ChangePoint", Group: Analytic, Params: "number, confidence, historySize",
		Doc: "Gives `{IsAnomaly, Score}` for a lasting change of level.",
		Stateful: &Stateful{
			Arguments: []Argument{plainValue, confidence, eventCount},
			Yields:    always(verdictType),
			Series:    analytic.NewChangePoint,
		},
	},
	{
		Name: "AnomalyDetection_SpikeAndDip", Group: Analytic, Params: "number, confidence, historySize, mode",
		Doc: "Gives `{IsAnomaly, Score}` for one unusual value. " +
			"The mode is `'spikes'`, `'dips'` or `'spikesanddips'`.",
		Stateful: &Stateful{
			Arguments: []Argument{plainValue, confidence, eventCount, spikeMode},
			Yields:    always(verdictType),
			Series:    analytic.NewSpikeAndDip,
		},
	},
	{
		Name: "ISFIRST", Group: Analytic, Params: "unit, length",
		Doc: "Gives 1 for the first event of each tumbling interval, and else 0.",
		Stateful: &Stateful{
			Arguments:  []Argument{{Role: IntervalUnit}, {Role: IntervalLength}},
			Yields:     always(TypeOf(value.Bigint)),
			StatedKind: statedAs(value.Bigint),
			Series:     analytic.NewIsFirst,
		},
	},
	{
		Name: "LAG", Group: Analytic, Params: "value [, offset [, default]]",
		Doc: "Gives the value from an earlier event.",
		Stateful: &Stateful{
			Arguments:  []Argument{{Role: ValueOrEvent}, lagOffset, optionalDefault},
			Yields:     sameType,
			StatedKind: sameKind,
			Series:     analytic.NewLag,
		},
	},
	{
		Name: "LAST", Group: Analytic, Params: "value [, default]",
		Doc: "Gives the value from the latest event that passes WHEN, this one included.",
		Stateful: &Stateful{
			Arguments:  []Argument{{Role: ValueOrEvent}, optionalDefault},
			Implied:    []value.Value{value.Int(1)}, // an offset like LAG's, which stored fingerprints include
			Yields:     sameType,
			StatedKind: sameKind,
			Series:     analytic.NewLast,
		},
	},
}

var (
	optionalDefault = Argument{Role: DefaultValue, Optional: true}
	lagOffset       = Argument{Role: CountLiteral, Low: 1, High: MaxCount, Optional: true, Omitted: value.Int(1)}
	confidence      = Argument{Role: NumberLiteral, Low: 0, High: 100}
	spikeMode       = Argument{
		Role: ChoiceLiteral, Name: "mode",
		Choices: []string{analytic.Spikes, analytic.Dips, analytic.SpikesAndDips},
	}

	verdictType = RecordType([]Field{
		{analytic.IsAnomalyField, TypeOf(value.Bigint)},
		{analytic.ScoreField, TypeOf(value.Float)},
	})
)

func sameKind(kind value.Kind) value.Kind { return kind }
