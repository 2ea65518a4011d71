package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A generator invents events. The same seed gives the same ones.
type generator struct {
	*rand.Rand
	now time.Time
}

var firstTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newGenerator(seed uint64) *generator {
	return &generator{rand.New(rand.NewPCG(seed, 0)), firstTime}
}

func (g *generator) pick(words string) string {
	all := strings.Fields(words)
	return all[g.IntN(len(all))]
}

func (g *generator) phrase(words string, least, most int) string {
	all := strings.Fields(words)
	picked := make([]string, least+g.IntN(most-least+1))
	for i := range picked {
		picked[i] = all[g.IntN(len(all))]
	}
	return strings.Join(picked, " ")
}

func (g *generator) guid() string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x",
		g.Uint32(), g.IntN(1<<16), g.IntN(1<<12), g.IntN(1<<12), g.Int64N(1<<48))
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) maybe(percent int, v any) any {
	if g.chance(percent) {
		return v
	}
	return nil
}

// Every name here is made up.
const (
	givenNames  = "Arlo Bea Cosimo Dana Emre Fay Gil Hana Ivo Juno Kit Lalita"
	familyNames = "Abbotsley Brindlemoor Cray Dovecote Eastlake Farrowgate Glen Holloway"
	english     = "we saw an old harbour at dawn and walked along quiet streets before breakfast with friends"
)

// call is about 130 bytes: one of 200 agents, a thousand calls a second, in time order.
func (g *generator) call() object {
	g.now = g.now.Add(time.Duration(g.ExpFloat64() * float64(time.Millisecond)))
	return object{
		"CallId", g.guid(),
		"Agent", fmt.Sprintf("agent-%03d", g.IntN(200)),
		"DurationInSeconds", 5 + g.IntN(1796),
		"CreatedAt", g.now.Format("2006-01-02T15:04:05.000Z"),
	}
}

// customer is about 670 bytes, with two orders.
func (g *generator) customer() object {
	id := g.guid()
	given, family := g.pick(givenNames), g.pick(familyNames)
	return object{
		"Id", id,
		"FirstName", given,
		"LastName", family,
		"Address", fmt.Sprintf("%d %s Road, Upper %s", 1+g.IntN(999), family, g.pick(familyNames)),
		"Email", strings.ToLower(fmt.Sprintf("%s.%s%d@example.com", given, family, g.IntN(999))),
		"AboutMe", g.phrase(english, 32, 40),
		"YearsOld", 18 + g.IntN(70),
		"Orders", []object{g.order(id), g.order(id)},
	}
}

func (g *generator) order(customerID string) object {
	return object{
		"OrderId", g.guid(),
		"CustomerId", customerID,
		"ProductName", g.pick("Plain Folding Enamel Woollen") + " " + g.pick("Mug Chair Scarf Lantern"),
	}
}
