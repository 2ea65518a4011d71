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
	defer e.leave()
	var items []value.Value
	switch text := v.Text(); {
	case !e.enter(len(text)):
		return value.Value{}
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
	case strings.HasPrefix(text, "[["):
		return value.Text(text[1:])
	default:
		rest := text[1 : len(text)-1]
		if result := e.expression(&rest); strings.TrimSpace(rest) == "" {
			return result
		}
		return unresolved(text)
	}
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
	defer e.leave()
	if !e.enter(0) {
		return value.Value{}
	}
	if text := take(rest, stringSyntax); text != "" {
		return value.Text(strings.ReplaceAll(text[1:len(text)-1], "''", "'"))
	}
	if n, err := strconv.ParseInt(take(rest, numberSyntax), 10, 64); err == nil {
		return value.Int(n)
	}
	name := take(rest, nameSyntax)
	var args []value.Value
	if accept(rest, "(") && !accept(rest, ")") {
		for more := true; more; more = accept(rest, ",") {
			args = append(args, e.expression(rest))
		}
		accept(rest, ")")
	}
	v := e.call(strings.ToLower(name), args)
	for {
		var key value.Value
		if accept(rest, ".") {
			key = value.Text(take(rest, nameSyntax))
		} else if accept(rest, "[") {
			key = e.expression(rest)
			accept(rest, "]")
		} else {
			return v
		}
		switch {
		case v.Kind() == value.Array && key.Kind() == value.Bigint:
			v = v.Index(key.Int())
		case v.Kind() == value.Record && !strings.Contains(key.Text(), unknown):
			v = v.Field(key.Text())
		default:
			v = unresolved(v.Text() + key.String())
		}
	}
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
	switch count, certain := len(args), !strings.Contains(all, unknown); {
	case name == "copyindex" && count == 1 && args[0].Kind() == value.Bigint:
		return value.Int(e.copyIndex + args[0].Int())
	case name == "copyindex" && count < 2:
		return value.Int(e.copyIndex)
	case name == "true" || name == "false":
		return value.Bool(name == "true")
	case count == 0:
	case name == "parameters" || name == "variables":
		return e.named(name, texts[0])
	case name == "concat" || name == "string":
		return value.Text(all)
	case name == "format":
		return value.Text(placeholder.ReplaceAllStringFunc(texts[0], func(hole string) string {
			i, err := strconv.Atoi(hole[1 : len(hole)-1])
			if err != nil || i >= count-1 || *e.budget < 0 {
				return hole[:1]
			}
			*e.budget -= len(texts[i+1])
			return texts[i+1]
		}))
	case name == "tolower":
		return value.Text(strings.ToLower(all))
	case name == "length" && args[0].Kind() >= value.Record:
		return value.Int(int64(args[0].Len()))
	case name == "if" && count == 3 && args[0].Kind() == value.Bit:
		return args[2-args[0].Int()]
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
