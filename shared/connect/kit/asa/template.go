package asa

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/shared/query/value"
)

const (
	jobType        = "microsoft.streamanalytics/streamingjobs"
	deploymentType = "microsoft.resources/deployments"
	maxCopies      = 800 // as in ARM
)

// A resource is one of a template's, with its expressions worked out. A child's
// type and name start with its parent's.
type resource struct {
	kind, name string
	Settings
}

func loadTemplate(path string) ([]*Job, error) {
	document, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	var resources []resource
	switch {
	case document.Kind() == value.Array: // az stream-analytics job list
		for _, job := range document.Elements() {
			resources = append(resources, resource{jobType, job.Field("name").Text(), Settings{job}})
		}
	case !document.Field("resources").IsNull():
		parameters, err := readParameters(path)
		if err != nil {
			return nil, err
		}
		e := &evaluator{template: document.Value, parameters: parameters, budget: new(evaluationBudget)}
		resources = e.resources(document.Field("resources"), resource{})
		if *e.budget < 0 {
			return nil, fmt.Errorf("%s: the template is too large, or its expressions refer to themselves", path)
		}
	case strings.EqualFold(document.Field("type").Text(), jobType) || !document.Get("transformation").IsNull():
		resources = []resource{{jobType, document.Field("name").Text(), document}}
	}
	var jobs []*Job
	for _, r := range resources {
		if r.kind != jobType {
			continue
		}
		job, err := templateJob(r, resources)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		job.Name = cmp.Or(job.Name, strings.SplitN(filepath.Base(path), ".", 2)[0])
		jobs = append(jobs, job)
	}
	if jobs == nil {
		return nil, fmt.Errorf("%s describes no Stream Analytics job", path)
	}
	return jobs, nil
}

// readParameters reads the parameter file that lies beside a template, if any.
func readParameters(template string) (value.Value, error) {
	stem := strings.TrimSuffix(filepath.Base(template), filepath.Ext(template))
	for _, name := range []string{stem + ".parameters.json", "parameters.json"} {
		path := resolve(filepath.Dir(template), name)
		if _, err := os.Stat(path); err == nil {
			file, err := readSettings(path)
			return file.Field("parameters"), err
		}
	}
	return value.Value{}, nil
}

// resources returns those of a list that belong to Stream Analytics, one for each copy.
func (e *evaluator) resources(list value.Value, parent resource) (all []resource) {
	var declared []value.Value
	for _, r := range list.Elements() {
		declared = append(declared, r)
	}
	for _, r := range list.Fields() { // in languageVersion 2.0 the list is an object
		declared = append(declared, r)
	}
	for _, r := range declared {
		kind := strings.ToLower(r.Field("type").Text())
		nested := parent.kind != "" && !strings.Contains(kind, "/")
		if nested {
			kind = parent.kind + "/" + kind
		}
		canHoldAJob := strings.HasPrefix(kind, jobType) || kind == deploymentType
		if !canHoldAJob || r.Field("existing").Bool() {
			continue
		}
		copies := value.Int(1)
		if count := e.value(r.Field("copy").Field("count")); count.Kind() == value.Bigint {
			copies = count
		}
		for i := range min(copies.Int(), maxCopies) {
			if !r.Field("copy").IsNull() {
				e.copyIndex = i
			}
			if kind == deploymentType {
				all = append(all, e.module(r.Field("properties"))...)
				continue
			}
			made := resource{kind, e.value(r.Field("name")).Text(), Settings{e.value(r.Field("properties"))}}
			if nested {
				made.name = parent.name + "/" + made.name
			}
			all = append(all, made)
			all = append(all, e.resources(r.Field("resources"), made)...)
		}
	}
	return all
}

// module returns the resources of a nested template.
func (e *evaluator) module(deployment value.Value) []resource {
	template := deployment.Field("template")
	if strings.EqualFold(deployment.Field("expressionEvaluationOptions").Field("scope").Text(), "inner") {
		e = &evaluator{template: template, parameters: e.value(deployment.Field("parameters")), budget: e.budget}
	}
	return e.resources(template.Field("resources"), resource{})
}

// parts returns a job's inputs, outputs, functions or transformations, whether it
// holds them or they are resources of their own. Where a name is both, the resource counts.
func parts(job resource, section string, all []resource) (found []resource) {
	for _, s := range job.List(section) {
		found = append(found, resource{name: s.Field("name").Text(), Settings: s})
	}
	for _, r := range all {
		owner, name, _ := strings.Cut(r.name, "/")
		if r.kind == jobType+"/"+section && strings.EqualFold(owner, job.name) {
			found = slices.DeleteFunc(found, func(other resource) bool { return strings.EqualFold(other.name, name) })
			found = append(found, resource{name: name, Settings: r.Settings})
		}
	}
	return found
}

// known returns a name without the parts that only a deployment could work out.
func known(name string) (rest string) {
	for i, part := range strings.Split(name, unknown) {
		if i%2 == 0 {
			rest += part
		}
	}
	return strings.Trim(rest, "-_")
}

func templateJob(r resource, all []resource) (*Job, error) {
	job := &Job{Name: known(r.name), Config: r.Settings}
	transformation := r.Get("transformation")
	for _, own := range parts(r, "transformations", all) {
		transformation = own.Settings
	}
	job.Query = []byte(transformation.Text("query"))
	switch {
	case transformation.Unknown("query"):
		return nil, fmt.Errorf("the query of %s depends on a parameter with no value: "+
			"put a parameters.json beside the template", job.Name)
	case len(job.Query) == 0:
		return nil, fmt.Errorf("the job %s has no query: export it with "+
			"az stream-analytics job show --expand inputs,outputs,transformation,functions", job.Name)
	}
	job.Inputs = templateEndpoints(parts(r, "inputs", all))
	job.Outputs = templateEndpoints(parts(r, "outputs", all))
	for _, part := range parts(r, "functions", all) {
		binding := part.Get("binding")
		job.Functions = append(job.Functions, Function{
			Name:       known(part.name),
			Kind:       binding.Field("type").Text(),
			Script:     binding.Text("script"),
			OutputType: part.Get("output").Text("dataType"),
		})
	}
	if job.Config.Get("compatibilityLevel").IsNull() {
		job.Notes = append(job.Notes, "the template sets no compatibility level, so 1.2 is used; "+
			"if the job shows 1.0 in the portal, set compatibility in job.yaml")
	}
	return job, nil
}

func templateEndpoints(parts []resource) (endpoints []Endpoint) {
	for _, part := range parts {
		service := part.Get("datasource")
		endpoints = append(endpoints, Endpoint{
			Name:          known(part.name),
			Kind:          service.Field("type").Text(),
			Reference:     isReference(part.Text("type")),
			Compression:   part.Get("compression").Text("type"),
			Service:       service,
			Serialization: part.Get("serialization"),
			All:           part.Settings,
		})
	}
	return endpoints
}
