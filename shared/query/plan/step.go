package plan

import "sluice/shared/query/syntax"

// A relation is a planned stream.
type relation struct {
	node *Node
	row  *Expr // a Record whose values are columns
	scan *Scan // the input whose events the rows still are, if any
	// partitionID gives the PartitionId of the rows, even if row lacks it. It is nil if there is none.
	partitionID func() *Expr
}

// unknownRelation stands for one that had an error. Any column can be read from it.
func (p *planner) unknownRelation() relation {
	return relation{node: p.node(&Step{}), row: p.spreadOf(&Expr{Op: invalid})}
}

// relation plans what FROM or JOIN names. unbounded says that it is joined with
// no time bound.
func (p *planner) relation(s *syntax.Source, unbounded bool) relation {
	if s.Subquery != nil {
		return p.subquery(s.Subquery)
	}
	// Within a step, its own name is that of an input.
	i, isStep := p.steps[fold(s.Name.Name)]
	switch {
	case isStep && i < p.visibleSteps:
		return p.step(i)
	case isStep && i > p.visibleSteps:
		p.errors.Addf(s.Pos, "the step %s is defined later", s.Name.Name).
			Hint("a step can read only the steps above it")
		return p.unknownRelation()
	}
	isReference := containsName(p.References, s.Name.Name) || (p.Lone && unbounded)
	return p.scan(s.Name, isReference)
}

func (p *planner) declareSteps() {
	p.steps = map[string]int{}
	for i, step := range p.script.Steps {
		if _, taken := p.steps[fold(step.Name.Name)]; taken {
			p.errors.Addf(step.Name.Pos, "two steps are named %s", step.Name.Name)
			continue
		}
		p.steps[fold(step.Name.Name)] = i
	}
}

// step plans a copy of a WITH step.
func (p *planner) step(i int) relation {
	step := p.script.Steps[i]
	p.usedSteps[i] = true
	if step.Query == nil {
		return p.unknownRelation()
	}
	outer := p.visibleSteps
	p.visibleSteps = i
	r := p.subquery(step.Query)
	p.visibleSteps = outer
	r.node = p.node(&Step{Name: step.Name.Name}, r.node)
	if step.Columns == nil {
		return r
	}
	if r.row.Open() || len(step.Columns) != len(r.row.Args) {
		p.errors.Addf(step.Name.Pos, "%s must name exactly the columns that it selects", step.Name.Name)
		return p.unknownRelation()
	}
	r.row = &Expr{Op: Record, Args: r.row.Args}
	for _, name := range step.Columns {
		r.row.Names = append(r.row.Names, name.Name)
	}
	return r
}

func (p *planner) subquery(query *syntax.Query) relation {
	for _, arm := range query.Arms {
		if arm.Into.Name != "" {
			p.errors.Addf(arm.Into.Pos, "INTO is not allowed inside a step").
				Hint("after the steps, write SELECT * INTO [%s] FROM the step", arm.Into.Name)
		}
	}
	return p.query(query)
}
