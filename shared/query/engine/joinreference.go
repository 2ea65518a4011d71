package engine

import "sluice/shared/query/plan"

// A referenceJoin pairs each row of a stream with the reference data that is in force at its time.
type referenceJoin struct {
	*plan.Join
	ev                *evaluator
	reference, lookup int
	right             layout
	leftKey           joinKey
	profiler          *profiler // of the left row; nil if the join has no pushdown
	search            pairSearch
	test              condition
	next              push
}

func (ev *evaluator) joinReference(n *plan.Node, join *plan.Join, next push) push {
	j := &referenceJoin{
		Join:      join,
		ev:        ev,
		reference: ev.sources[join.Reference],
		lookup:    ev.lookups[join],
		right:     ev.layout(n.Inputs[1].Live),
		leftKey:   ev.joinKey(join.LeftKeys),
		profiler:  ev.profiler(join.Pushdown, 0),
		test:      ev.condition(join.Condition),
		next:      next,
	}
	return j.push
}

func (j *referenceJoin) push() error {
	key, hasKey, err := j.leftKey.get()
	if !hasKey {
		return j.finish(false, err)
	}
	index := j.ev.tables(j.reference, j.ev.now).indexes[j.lookup]
	hash := hashKey(key)
	from, to := index.places(hash)
	if to-from >= fewestToIndex && index.pairs[hash] != nil {
		return j.finish(j.pairByIndex(index, index.pairs[hash]))
	}
	matched := false
	for place := from; place < to; place++ {
		if index.hashAt(place) != hash {
			continue
		}
		index.load(place, j.right)
		passes, err := j.test()
		if passes == yes {
			matched = true
			err = j.next()
		}
		if err != nil {
			return err
		}
	}
	if matched {
		return nil
	}
	return j.finish(false, nil)
}

// finish pushes the current row alone, if it is an outer join's and has neither matched nor failed.
func (j *referenceJoin) finish(matched bool, err error) error {
	if err != nil || matched || !j.Outer {
		return err
	}
	j.right.clear()
	return j.next()
}

// pairByIndex tries the current row with those of its key, but for the pairs that are sure to be dropped.
func (j *referenceJoin) pairByIndex(index *referenceIndex, pairs *pairIndex) (matched bool, _ error) {
	j.search.start(pairs, j.profiler.get(), 0)
	for place := j.search.next(); place != noRow; place = j.search.next() {
		index.load(place, j.right)
		passes, err := j.test()
		if passes == yes {
			matched = true
			j.search.noteMatch()
			err = j.next()
		}
		if err != nil {
			return false, err
		}
	}
	return matched, nil
}

// indexPairs gives a finished index a pairIndex for each key that many rows have, if the join can use one.
func (l lookup) indexPairs(index *referenceIndex) {
	join := l.join.Op.(*plan.Join)
	if join.Pushdown == nil {
		return
	}
	ev := l.statement.newEvaluator(nil)
	right := ev.layout(l.join.Inputs[1].Live)
	profiler := ev.profiler(join.Pushdown, 1)
	index.pairs = map[uint64]*pairIndex{}
	for bucket := range len(index.starts) - 1 {
		from, to := int(index.starts[bucket]), int(index.starts[bucket+1])
		if to-from < fewestToIndex {
			continue
		}
		for place := from; place < to; place++ {
			hash := index.hashAt(place)
			if index.pairs[hash] == nil {
				index.pairs[hash] = new(pairIndex)
			}
			index.load(place, right)
			index.pairs[hash].add(place, profiler.get(), join.Outer)
		}
	}
}
