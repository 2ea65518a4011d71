package azurehub_test

import (
	"cmp"
	"os"
	"testing"

	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

// This test is in the package of the hub's own suite because they use the same hub, and must take turns.
func TestAsAnOutput(t *testing.T) {
	settings := outputtest.Settings{"EventHub": testenv.Need(t, "SLUICE_TEST_EVENTHUB")}
	name := cmp.Or(os.Getenv("SLUICE_TEST_EVENTHUB_NAME"), "sluice-test")
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		o := outputtest.New(t, "type: eventhub, partitionKey: g, hub: "+name, settings)
		earlier := o.Rows() // the hub outlives each test
		return o.Subject(func() []string { return without(o.Rows(), earlier) }, outputtest.NoKey)
	})
}

// without removes one copy of each of earlier from rows.
func without(rows, earlier []string) (rest []string) {
	copies := map[string]int{}
	for _, row := range earlier {
		copies[row]++
	}
	for _, row := range rows {
		if copies[row] > 0 {
			copies[row]--
		} else {
			rest = append(rest, row)
		}
	}
	return rest
}
