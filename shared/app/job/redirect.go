package job

import (
	"errors"
	"fmt"
	"path"
)

// Into returns the output called name with another destination in the same
// service: a table, container, folder, hub, queue, topic or connection.
func (o Output) Into(name, destination string) (Output, error) {
	switch {
	case o.Type == OutputBlob:
		o.Path = path.Join(destination, o.Path)
	case o.Type == OutputHTTP:
		o.Connection = destination
	case o.Type == OutputPowerBI:
		o.Dataset = destination
	default:
		for _, place := range []*string{&o.Table, &o.Container, &o.Hub, &o.Queue, &o.Topic} {
			if *place != "" {
				*place = destination
			}
		}
	}
	var errs []error
	o.complete(name, func(_, format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) })
	return o, errors.Join(errs...)
}
