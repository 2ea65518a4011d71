package value

// Limits on input; docs/reference/limits.md gives the reasons.
const (
	// MaxBytes limits a body after decompression, and one event of a file.
	MaxBytes = 32 << 20
	// MaxItems limits the events in a body, and the array elements that a
	// query expands in a body or in one event of a file.
	MaxItems = 250_000
	// MaxDepth is how deep records and arrays may nest in an event.
	MaxDepth = 512
)
