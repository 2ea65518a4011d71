package pipeline

import (
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/status"
)

// These name the types of the stages that callers need.
type (
	Input        = flow.Input
	Output       = flow.Output
	Tuning       = instance.Tuning
	Observer     = instance.Observer
	Status       = status.Job
	OutputStatus = status.Output
)

// The tunings, and the errors and names that callers need.
var (
	Deployed      = instance.Deployed
	Local         = instance.Local
	ErrSuperseded = instance.ErrSuperseded
)

// MergeSource is [flow.MergeSource].
const MergeSource = flow.MergeSource

// MemoryLimit is where a handler's garbage collector starts to work harder. It
// leaves room for the host on a 512 MB instance.
const MemoryLimit = 300 << 20
