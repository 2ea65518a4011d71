package lane

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
)

// assign gives each input its source, in order. An input keeps the source that
// it had, and a new one gets a name that no other has ever had: the name is also
// that of its marks in the outputs.
func assign(recorded []state.Source, inputs []flow.Input) []state.Source {
	sources := make([]state.Source, len(inputs))
	free := slices.Clone(recorded)
	for _, isSame := range []func(state.Source, flow.Input) bool{keepsItsName, wasRenamed} {
		for i, input := range inputs {
			found := slices.IndexFunc(free, func(s state.Source) bool { return isSame(s, input) })
			if sources[i].Name == "" && found >= 0 {
				sources[i] = sourceOf(input, free[found].Name)
				free = slices.Delete(free, found, found+1)
			}
		}
	}

	// Of new inputs that share a hub's name, the first by name gets it plain.
	for _, i := range byName(inputs) {
		if sources[i].Name == "" {
			sources[i] = sourceOf(inputs[i], unusedName(inputs[i], slices.Concat(recorded, sources)))
		}
	}
	return sources
}

func keepsItsName(s state.Source, input flow.Input) bool {
	return s.Hub == input.HubName && s.Input == input.Name
}

func wasRenamed(s state.Source, input flow.Input) bool {
	sameNamespace := s.Connection == input.Connection || s.Namespace != "" && s.Namespace == input.Namespace
	return s.Hub == input.HubName && sameNamespace
}

func sourceOf(input flow.Input, name string) state.Source {
	return state.Source{
		Name:       name,
		Input:      input.Name,
		Hub:        input.HubName,
		Connection: input.Connection,
		Namespace:  input.Namespace,
	}
}

func qualifiedName(input flow.Input) string { return input.HubName + "@" + input.Name }

func unusedName(input flow.Input, used []state.Source) string {
	name := input.HubName
	for n := 1; hasName(used, name); n++ {
		name = qualifiedName(input)
		if n > 1 {
			name += "@" + strconv.Itoa(n)
		}
	}
	return name
}

func hasName(sources []state.Source, name string) bool {
	return slices.ContainsFunc(sources, func(s state.Source) bool { return s.Name == name })
}

func byName(inputs []flow.Input) []int {
	order := make([]int, len(inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(inputs[a].Name, inputs[b].Name) })
	return order
}

// Sources returns the source of each input, in order. The first call reads the store.
func (s *Set) Sources(ctx context.Context) ([]state.Source, error) {
	if known := s.sources.Load(); known != nil {
		return *known, nil
	}
	commit, err := s.Commits.Load(ctx)
	if err != nil {
		return nil, err
	}

	generation := &commit.Merge.Generation
	recorded := generation.Sources
	if recorded == nil && generation.Number > 0 && generation.Deployment != s.Deployment {
		recorded, err = s.inferSources(ctx)
		if err != nil {
			return nil, err
		}
	}
	sources := assign(recorded, s.Inputs)
	s.sources.CompareAndSwap(nil, &sources)
	return *s.sources.Load(), nil
}
