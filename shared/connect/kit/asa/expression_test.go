package asa

import (
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/value"
)

var expressions = map[string]string{
	"[[literal]":                  "[literal]",
	"[in] is not [an] expression": "[in] is not [an] expression",
	"[concat('it''s ', 2, variables('V').list[1])]":                                 "it's 2b",
	"[format('{{{1}{0}}}', 'a', 'b')]":                                              "{ba}",
	"[if(not(empty(parameters('p'))), replace(parameters('p'), 'x', 'y'), 'none')]": "ayb",
	"[if(equals(1, 2), 'same', copyIndex(3))]":                                      "3",
	"[concat('a', uniqueString(resourceGroup().id))]":                               "",
	"[parameters('key')]":                                                           "",
}

func evaluate(text string) string {
	template, _ := format.Parse([]byte(`{"variables": {"v": {"list": ["a", "b"]}, "loop": "[variables('loop')]"},
		"parameters": {"p": {"defaultValue": "axb"}, "key": {"type": "securestring", "defaultValue": "hidden"}}}`))
	e := &evaluator{template: template, budget: new(100_000)}
	return Settings{value.RecordOf([]value.Value{value.Text("x"), e.value(value.Text(text))})}.Text("x")
}

func TestExpressions(t *testing.T) {
	for text, want := range expressions {
		if got := evaluate(text); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for text := range expressions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := evaluate(text); len(got) > len(text)+200_000 {
			t.Errorf("%d bytes are past the budget", len(got))
		}
	})
}
