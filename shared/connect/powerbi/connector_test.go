package powerbi_test

import (
	"testing"

	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/outputtest"
)

func TestEmbedded(t *testing.T) {
	outputtest.RunEmbedded(t, outputtest.Case{Keys: "type: powerbi" + outputtest.Declared, Bad: outputtest.NotANumber})
}

func TestOnFake(t *testing.T) {
	outputtest.RunOnFake(t, func(t *testing.T) outputtest.Faked {
		f := fake.NewPowerBI()
		keys := "type: powerbi, workspace: 00000000-0000-0000-0000-000000000000" + outputtest.Declared
		o := outputtest.New(t, keys, byIdentity(f))
		return outputtest.Faked{Output: o, Server: &f.Server, Rows: f.Rows, Bad: outputtest.NotANumber, Repeats: true}
	})
}

func TestConnection(t *testing.T) {
	outputtest.RunConnection(t, "type: powerbi", "http://{host}:{port}/datasets/1/rows?key={secret}")
}
