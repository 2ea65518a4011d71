package engine

import (
	"math"
	"slices"
	"unsafe"
)

// fewestToIndex is how many rows must share a join's key for a pairIndex to be quicker than trying them all.
const fewestToIndex = 16

// A pairIndex lists, by their profiles, the rows of one side of a join that share a key of ON. It finds
// those whose pair with a row of the other side can be output, be set aside, or be an outer join's
// first match. Each list holds the numbers of its rows in rising order.
type pairIndex struct {
	passing   map[uint64][]int // the rows that may pass, by the hash of their profile's key
	byClasses []classList      // all the rows
	matching  []int            // in an outer join, the rows that may match
	entries   int              // how many were ever put in any list
}

type classList struct {
	classes []class
	rows    []int
}

func (x *pairIndex) add(number int, p *profile, isOuter bool) {
	i := slices.IndexFunc(x.byClasses, func(l classList) bool { return slices.Equal(l.classes, p.classes) })
	if i < 0 {
		i = len(x.byClasses)
		x.byClasses = append(x.byClasses, classList{classes: slices.Clone(p.classes)})
	}
	x.byClasses[i].rows = append(x.byClasses[i].rows, number)
	x.entries++
	if p.mayPass {
		if x.passing == nil {
			x.passing = map[uint64][]int{}
		}
		hash := hashKey(p.key)
		x.passing[hash] = append(x.passing[hash], number)
		x.entries++
	}
	if p.mayMatch && isOuter {
		x.matching = append(x.matching, number)
		x.entries++
	}
}

func (x *pairIndex) size() int {
	const perKey = 56   // of a Go map, with its free room
	const perEntry = 10 // a slice has room to grow
	lists := cap(x.byClasses) * int(unsafe.Sizeof(classList{}))
	return int(unsafe.Sizeof(*x)) + lists + len(x.passing)*perKey + x.entries*perEntry
}

// A pairSearch goes through the rows of a pairIndex that must be tried with one row, in their order.
// Any other pair is sure to be dropped.
type pairSearch struct {
	lists    [][]int
	matching []int // tried only to learn whether an outer join's left row has a match
}

// start begins a search among the rows from a number on.
func (s *pairSearch) start(x *pairIndex, p *profile, first int) {
	s.lists = s.lists[:0]
	s.matching = nil
	if p.mayPass {
		s.lists = append(s.lists, rowsFrom(x.passing[hashKey(p.key)], first))
	}
	for _, l := range x.byClasses {
		if mayFail(l.classes, p.classes) {
			s.lists = append(s.lists, rowsFrom(l.rows, first))
		}
	}
	if p.mayMatch {
		s.matching = rowsFrom(x.matching, first)
	}
}

func rowsFrom(rows []int, first int) []int {
	i, _ := slices.BinarySearch(rows, first)
	return rows[i:]
}

// noteMatch says that the row which is searching is a left row, and has a match.
func (s *pairSearch) noteMatch() { s.matching = nil }

// next returns the number of the next row, or noRow.
func (s *pairSearch) next() int {
	least := noRow
	if len(s.matching) > 0 {
		least = s.matching[0]
	}
	for _, rows := range s.lists {
		if len(rows) > 0 {
			least = min(least, rows[0])
		}
	}
	s.matching = without(s.matching, least)
	for i, rows := range s.lists {
		s.lists[i] = without(rows, least)
	}
	return least
}

// noRow is above the number of any row.
const noRow = math.MaxInt

// without drops the first of some rows if it has a number.
func without(rows []int, number int) []int {
	if len(rows) > 0 && rows[0] == number {
		return rows[1:]
	}
	return rows
}
