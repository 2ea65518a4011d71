package host

import (
	"sluice/shared/connect"
	"sluice/shared/connect/eventhub"
)

// The types of trigger that Sluice's functions have.
const (
	EventHubTrigger = eventhub.TriggerType
	TimerTrigger    = "timerTrigger"
	HTTPTrigger     = "httpTrigger"
)

// File holds the host's settings, in an app's folder.
const File = "host.json"

// MaxBatch is the maxEventBatchSize of a new app.
const MaxBatch = 2500

// A Function is one function.json, under its folder's name.
type Function struct {
	Name     string            `json:"-"`
	Bindings []connect.Binding `json:"bindings"`
	Retry    *Retry            `json:"retry,omitempty"`
}

// Trigger returns the binding that starts the function.
func (f Function) Trigger() connect.Binding { return f.Bindings[0] }

// Retry is a function's retry policy. Intervals are written hh:mm:ss.
type Retry struct {
	Strategy        string `json:"strategy"`
	MaxRetryCount   int    `json:"maxRetryCount"`
	MinimumInterval string `json:"minimumInterval"`
	MaximumInterval string `json:"maximumInterval"`
}

// ForEver is the MaxRetryCount that sets no limit.
const ForEver = -1
