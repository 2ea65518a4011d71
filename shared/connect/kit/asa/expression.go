package asa

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sluice/shared/query/value"
)

// The limits of a template's evaluation, in steps or bytes and in depth.
const (
	evaluationBudget = 200_000_000
	maxNesting       = 200
)

// An evaluator works out the expressions of an ARM template as far as they do
// not depend on a deployment. It never reads a secure parameter.
type evaluator struct {
	template, parameters value.Value
	copyIndex            int64
	nesting              int
	budget               *int
	worked               map[string]value.Value // parameters and variables
}

// unresolved stands for the same unknown text wherever the same thing is asked for.
func unresolved(what string) value.Value {
	sum := sha256.Sum256([]byte(what))
	return value.Text(fmt.Sprintf("%s%x%[1]s", unknown, sum[:8]))
}

// enter reports whether there is room for more work. The caller then calls leave.
func (e *evaluator) enter(cost int) bool {
	e.nesting++
	if e.nesting > maxNesting {
		*e.budget = -1
	}
	*e.budget -= 100 + cost
	return *e.budget >= 0
}

func (e *evaluator) leave() { e.nesting-- }

// value returns v with every expression in it worked out.
func (e *evaluator) value(v value.Value) value.Value {
	text := v.Text()
	hasRoom := e.enter(len(text))
	defer e.leave()
	if !hasRoom {
		return value.Value{}
	}
	var items []value.Value
	switch {
	case v.Kind() == value.Record:
		for name, field := range v.Fields() {
			items = append(items, name, e.value(field))
		}
		return value.RecordOf(items)
	case v.Kind() == value.Array:
		for _, element := range v.Elements() {
			items = append(items, e.value(element))
		}
		return value.ArrayOf(items)
	case !strings.HasPrefix(text, "[") || !strings.HasSuffix(text, "]"):
		return v
	case strings.HasPrefix(text, "[["): // an escaped bracket
		return value.Text(text[1:])
	}
	rest := text[1 : len(text)-1]
	result := e.expression(&rest)
	if strings.TrimSpace(rest) != "" {
		return unresolved(text)
	}
	return result
}

var (
	stringSyntax = regexp.MustCompile(`^'([^']|'')*'`)
	numberSyntax = regexp.MustCompile(`^-?\d+`)
	nameSyntax   = regexp.MustCompile(`^[\w$]+`)
	placeholder  = regexp.MustCompile(`\{\{|\}\}|\{\d+\}`)
)

func take(rest *string, syntax *regexp.Regexp) string {
	*rest = strings.TrimSpace(*rest)
	token := syntax.FindString(*rest)
	*rest = (*rest)[len(token):]
	return token
}

func accept(rest *string, symbol string) (found bool) {
	*rest, found = strings.CutPrefix(strings.TrimSpace(*rest), symbol)
	return found
}

// expression reads one expression off the front of rest.
func (e *evaluator) expression(rest *string) value.Value {
	hasRoom := e.enter(0)
	defer e.leave()
	if !hasRoom {
		return value.Value{}
	}
	if text := take(rest, stringSyntax); text != "" {
		return value.Text(strings.ReplaceAll(text[1:len(text)-1], "''", "'"))
	}
	if n, err := strconv.ParseInt(take(rest, numberSyntax), 10, 64); err == nil {
		return value.Int(n)
	}
	name := strings.ToLower(take(rest, nameSyntax))
	v := e.call(name, e.arguments(rest))
	for {
		key, found := e.subscript(rest)
		if !found {
			return v
		}
		v = member(v, key)
	}
}

// arguments reads a list in parentheses off the front of rest, if there is one.
func (e *evaluator) arguments(rest *string) (args []value.Value) {
	if !accept(rest, "(") || accept(rest, ")") {
		return nil
	}
	args = append(args, e.expression(rest))
	for accept(rest, ",") {
		args = append(args, e.expression(rest))
	}
	accept(rest, ")")
	return args
}

// subscript reads .name or [expression] off the front of rest, if there is one.
func (e *evaluator) subscript(rest *string) (key value.Value, found bool) {
	if accept(rest, ".") {
		return value.Text(take(rest, nameSyntax)), true
	}
	if !accept(rest, "[") {
		return value.Value{}, false
	}
	key = e.expression(rest)
	accept(rest, "]")
	return key, true
}

func member(v, key value.Value) value.Value {
	switch {
	case v.Kind() == value.Array && key.Kind() == value.Bigint:
		return v.Index(key.Int())
	case v.Kind() == value.Record && !strings.Contains(key.Text(), unknown):
		return v.Field(key.Text())
	}
	return unresolved(v.Text() + key.String())
}

func (e *evaluator) call(name string, args []value.Value) value.Value {
	texts := make([]string, len(args))
	for i, arg := range args {
		if arg.Kind() < value.Record {
			texts[i] = string(arg.AppendText(nil))
		} else {
			texts[i] = unresolved(name).Text()
		}
		*e.budget -= len(texts[i])
	}
	all := strings.Join(texts, "")
	count := len(args)
	certain := !strings.Contains(all, unknown)
	switch {
	case name == "copyindex" && count == 1 && args[0].Kind() == value.Bigint:
		return value.Int(e.copyIndex + args[0].Int())
	case name == "copyindex" && count < 2:
		return value.Int(e.copyIndex)
	case name == "true" || name == "false":
		return value.Bool(name == "true")
	case count == 0:
		return unresolved(name)
	case name == "parameters" || name == "variables":
		return e.named(name, texts[0])
	case name == "concat" || name == "string":
		return value.Text(all)
	case name == "format":
		return value.Text(e.format(texts[0], texts[1:]))
	case name == "tolower":
		return value.Text(strings.ToLower(all))
	case name == "length" && args[0].Kind() >= value.Record:
		return value.Int(int64(args[0].Len()))
	case name == "if" && count == 3 && args[0].Kind() == value.Bit:
		if args[0].Bool() {
			return args[1]
		}
		return args[2]
	case name == "not" && args[0].Kind() == value.Bit:
		return value.Bool(!args[0].Bool())
	case name == "empty" && certain:
		return value.Bool(all == "")
	case name == "equals" && count == 2 && certain:
		return value.Bool(texts[0] == texts[1])
	case name == "replace" && count == 3 && texts[1] != "" && !strings.Contains(texts[1], unknown):
		*e.budget -= strings.Count(texts[0], texts[1]) * len(texts[2])
		if *e.budget >= 0 {
			return value.Text(strings.ReplaceAll(texts[0], texts[1], texts[2]))
		}
	}
	return unresolved(name + all)
}

// format fills in {0}, {1} and so on, and makes one brace of two.
func (e *evaluator) format(layout string, args []string) string {
	return placeholder.ReplaceAllStringFunc(layout, func(hole string) string {
		i, err := strconv.Atoi(hole[1 : len(hole)-1])
		if err != nil || i >= len(args) || *e.budget < 0 {
			return hole[:1]
		}
		*e.budget -= len(args[i])
		return args[i]
	})
}

// named returns a parameter or a variable.
func (e *evaluator) named(section, name string) value.Value {
	key := section + strings.ToLower(name)
	if v, done := e.worked[key]; done {
		return v
	}
	v := e.template.Field(section).Field(name)
	switch given := e.parameters.Field(name).Field("value"); {
	case section == "variables":
		v = e.value(v)
	case strings.HasPrefix(strings.ToLower(v.Field("type").Text()), "secure"):
		v = value.Value{}
	case !given.IsNull():
		v = given
	default:
		v = e.value(v.Field("defaultValue"))
	}
	if v.IsNull() {
		v = unresolved(key)
	}
	if e.worked == nil {
		e.worked = map[string]value.Value{}
	}
	e.worked[key] = v
	return v
}
