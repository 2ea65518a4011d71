package job

// An Output is where a statement's rows go. Each type takes only its own keys.
type Output struct {
	Type       string `yaml:"type"`
	Connection string `yaml:"connection,omitempty"`
	OnError    string `yaml:"onError,omitempty"` // deadletter or stop
}

// OnErrorStop makes an output wait at a row that it would otherwise skip.
const OnErrorStop = "stop"

// complete fills in the defaults of the output called name, and reports each
// mistake with the key that it is about.
func (o *Output) complete(name string, report func(key, format string, args ...any)) {
	if o.Type == "" {
		report("type", "output %s needs a type", name)
	}
}
