package engine

import (
	"slices"

	"sluice/shared/query/plan"
)

// A Stage is a step of a merge whose state has one key, so that it can be split into shards by that key.
type Stage struct {
	Name string // such as "window"
	// Keyed is false if the stage has no key, as a LAG with no PARTITION BY has none. It then has one shard.
	Keyed bool
}

// ExchangeStage is the first stage of every merge. It puts the lanes' rows in time order.
// Its key groups are those of [keygroup.OfPartition].
const ExchangeStage = 0

// OutputStage is the stage after the last, which takes the statement's rows.
func (s *Statement) OutputStage() int { return len(s.Stages) }

// addStages numbers the stages. Stored shards go by those numbers, so they must depend on nothing but the fingerprint.
func (s *Statement) addStages() {
	if !s.Stateful {
		return
	}
	s.Stages = []Stage{{Name: "reorder", Keyed: true}}
	s.stageOf = map[*plan.Node]int{}
	for _, n := range s.plan.Nodes {
		stage, isStage := stageOf(n)
		switch {
		case !isStage:
		case n.SamePartitionBelow() != nil:
			s.stageOf[n] = s.stageOf[n.SamePartitionBelow()]
		case shardsByValue(s, n):
			s.stageOf[n] = len(s.Stages)
			s.Stages = append(s.Stages, Stage{Name: stage.Name, Keyed: true}, Stage{Name: "count", Keyed: stage.Keyed})
		default:
			s.stageOf[n] = len(s.Stages)
			s.Stages = append(s.Stages, stage)
		}
	}
}

func stageOf(n *plan.Node) (stage Stage, isStage bool) {
	switch op := n.Op.(type) {
	case *plan.Group:
		return Stage{Name: "window", Keyed: isKeyed(op)}, true
	case *plan.Join:
		return Stage{Name: "join", Keyed: len(op.LeftKeys) > 0}, op.Reference == nil
	case *plan.Analytic:
		return Stage{Name: op.Function.Name, Keyed: len(op.Partition) > 0}, true
	case *plan.Match:
		return Stage{Name: "pattern", Keyed: len(op.Partition) > 0}, true
	}
	return stage, false
}

// isKeyed reports whether the windows of a GROUP BY have a key in common. That of a session is its PARTITION BY.
func isKeyed(g *plan.Group) bool {
	isPartitioned := func(w *plan.Window) bool { return w.Kind.Partitioned }
	if slices.ContainsFunc(g.Windows, isPartitioned) {
		return len(g.Windows) == 1 && len(g.Windows[0].Partition) > 0
	}
	return len(g.Keys) > 0
}

// shardsByValue reports whether n is a GROUP BY whose sets of COUNT(DISTINCT) are spread over
// the shards, since one group's set can outgrow a shard. The next stage adds up the counts.
func shardsByValue(s *Statement, n *plan.Node) bool {
	g, isGroup := n.Op.(*plan.Group)
	isDistinct := func(call *plan.Call) bool { return call.Distinct }
	return isGroup && s.partialExchangeOf(n) >= 0 && slices.ContainsFunc(g.Aggregates, isDistinct)
}
