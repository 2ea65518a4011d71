package host

// The binding types that Sluice's functions have.
const (
	EventHubTrigger = "eventHubTrigger"
	TimerTrigger    = "timerTrigger"
	HTTPTrigger     = "httpTrigger"
)

// MaxBatch is host.json's maxEventBatchSize.
const MaxBatch = 2500

// A Function is one function.json, under its folder's name.
type Function struct {
	Name     string    `json:"-"`
	Bindings []Binding `json:"bindings"`
	Retry    *Retry    `json:"retry,omitempty"`
}

// A Binding is a trigger, or an HTTP reply.
type Binding struct {
	Type      string `json:"type"`
	Direction string `json:"direction"`
	Name      string `json:"name"`

	Connection    string `json:"connection,omitempty"`
	EventHubName  string `json:"eventHubName,omitempty"`
	ConsumerGroup string `json:"consumerGroup,omitempty"`
	Cardinality   string `json:"cardinality,omitempty"`
	DataType      string `json:"dataType,omitempty"`

	Schedule   string `json:"schedule,omitempty"`
	UseMonitor *bool  `json:"useMonitor,omitempty"`

	AuthLevel string   `json:"authLevel,omitempty"`
	Methods   []string `json:"methods,omitempty"`
	Route     string   `json:"route,omitempty"`
}

// Retry is a function's retry policy. Intervals are written hh:mm:ss.
type Retry struct {
	Strategy        string `json:"strategy"`
	MaxRetryCount   int    `json:"maxRetryCount"` // -1 is for ever
	MinimumInterval string `json:"minimumInterval"`
	MaximumInterval string `json:"maximumInterval"`
}

// Trigger returns the binding that starts the function.
func (f Function) Trigger() Binding { return f.Bindings[0] }
