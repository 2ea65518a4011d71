package generate

import (
	"sluice/shared/app/host"
	"sluice/shared/app/job"
)

// EventsBinding is the name of every Event Hub trigger.
const EventsBinding = "events"

// Trigger returns the function of a job's i-th input.
func Trigger(j *job.Job, i int) host.Function {
	in := j.Inputs[i].Config
	return host.Function{
		Name: j.Function(i),
		Bindings: []host.Binding{{
			Type: host.EventHubTrigger, Direction: "in", Name: EventsBinding,
			Connection: in.Connection, EventHubName: in.Hub, ConsumerGroup: in.ConsumerGroup,
			// Any other data type changes the bodies, or fails the batch on one bad one.
			Cardinality: "many", DataType: "binary",
		}},
		// After a finite count the host checkpoints, and the batch is lost.
		Retry: &host.Retry{Strategy: "exponentialBackoff", MaxRetryCount: -1, MinimumInterval: "00:00:01", MaximumInterval: "00:01:00"},
	}
}

// Tick is the timer that closes windows and files when no event does.
var Tick = host.Function{
	Name:     job.TickFunction,
	Bindings: []host.Binding{{Type: host.TimerTrigger, Direction: "in", Name: "timer", Schedule: "*/30 * * * * *", UseMonitor: new(false)}},
}

// Functions returns every function of an app.
func Functions(jobs []*job.Job) []host.Function {
	functions := []host.Function{
		Tick,
		httpFunction(job.IngestFunction, "post", job.IngestFunction+"/{*path}"),
		httpFunction(job.StatusFunction, "get", job.StatusFunction),
	}
	for _, j := range jobs {
		for i := range j.Inputs {
			functions = append(functions, Trigger(j, i))
		}
	}
	return functions
}

func httpFunction(name, method, route string) host.Function {
	return host.Function{Name: name, Bindings: []host.Binding{
		{Type: host.HTTPTrigger, Direction: "in", Name: "request", AuthLevel: "function", Methods: []string{method}, Route: route},
		{Type: "http", Direction: "out", Name: "response"},
	}}
}
