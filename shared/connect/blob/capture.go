package blob

import (
	"cmp"
	"time"

	"sluice/shared/connect"
	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/connect/blob/files"
	"sluice/shared/connect/kit/storage"
	"sluice/shared/runtime/sink"
)

// Capture holds the keys that keep an input's raw events, as Event Hubs Capture does.
type Capture struct {
	Connection string        `yaml:"connection,omitempty"`
	Container  string        `yaml:"container,omitempty"`
	Path       string        `yaml:"path,omitempty"`
	Window     time.Duration `yaml:"window,omitempty"`
	SizeMB     int           `yaml:"sizeMB,omitempty"`
}

// Complete fills in the defaults and reports each mistake.
func (c *Capture) Complete(check *connect.Checker) {
	c.Connection = cmp.Or(c.Connection, storage.HostConnection)
	check.SettingName(c.Connection)
	c.Container = cmp.Or(c.Container, "capture")

	c.Path = cmp.Or(c.Path, blobpath.DefaultCapture)
	if _, err := blobpath.ParseCapture(c.Path); err != nil {
		check.Report("path", "%v", err)
	}
	c.Window = cmp.Or(c.Window, 5*time.Minute)
	if c.Window < time.Minute || c.Window > 15*time.Minute {
		check.Report("window", "a capture window is 1m to 15m")
	}
	c.SizeMB = cmp.Or(c.SizeMB, 16)
	if c.SizeMB < 10 || c.SizeMB > 500 {
		check.Report("sizeMB", "a capture file closes at 10 to 500 MB")
	}
}

// Open returns the capture's sink, whose streams are named "hub/partition". namespace is for the path.
func (c *Capture) Open(services *connect.Services, namespace string) (sink.Sink, error) {
	pattern, err := blobpath.ParseCapture(c.Path)
	if err != nil {
		return nil, err
	}
	container, err := Container(services.Connection(c.Connection), c.Container)
	if err != nil {
		return nil, err
	}
	config := files.CaptureConfig{Namespace: namespace, Path: pattern, Window: c.Window, MaxBytes: c.SizeMB << 20}
	return files.NewCapture(container, config), nil
}

// Need adds the capture's container.
func (c *Capture) Need(needs *connect.Needs) {
	storage.Need(needs, c.Connection).AddContainer(c.Container, storage.Contributor)
}
