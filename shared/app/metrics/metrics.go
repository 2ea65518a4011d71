// Package metrics sends a process's figures to an OpenTelemetry collector.
//
// The standard OTEL_* variables say where and how often. Start at [Start].
package metrics

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
)

// Wanted reports whether a collector is named.
func Wanted() bool {
	return os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" || os.Getenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT") != ""
}

// An Exporter is a instance.Observer.
type Exporter struct {
	provider                       *sdk.MeterProvider
	events, rows, untimely, failed metric.Int64Counter
	letters                        metric.Int64Counter
	lag, delay                     metric.Float64Gauge
	writes                         metric.Float64Histogram
}

// Start dials nothing until the first export.
func Start(ctx context.Context, log *slog.Logger) (*Exporter, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("could not send metrics", "error", err) }))
	otlp, err := otlpmetrichttp.New(ctx)
	if err != nil {
		return nil, err
	}
	identity := resource.WithAttributes(
		attribute.String("service.name", "sluice"),
		// Each process counts from zero, so each needs a series of its own.
		attribute.String("service.instance.id", uuid.NewString()))
	self, err := resource.New(ctx, identity, resource.WithFromEnv())
	provider := sdk.NewMeterProvider(sdk.WithResource(self), sdk.WithReader(sdk.NewPeriodicReader(otlp)))
	e := &Exporter{provider: provider}
	return e, errors.Join(err, e.makeInstruments(provider.Meter("sluice")))
}

func (e *Exporter) makeInstruments(meter metric.Meter) error {
	counters := map[string]*metric.Int64Counter{
		"sluice.events":          &e.events,
		"sluice.events.untimely": &e.untimely,
		"sluice.rows":            &e.rows,
		"sluice.dead_letters":    &e.letters,
		"sluice.sink.failures":   &e.failed,
	}
	gauges := map[string]*metric.Float64Gauge{
		"sluice.lag":             &e.lag,
		"sluice.watermark.delay": &e.delay,
	}
	seconds := metric.WithUnit("s")

	var err error
	for name, counter := range counters {
		*counter, err = meter.Int64Counter(name)
		if err != nil {
			return err
		}
	}
	for name, gauge := range gauges {
		*gauge, err = meter.Float64Gauge(name, seconds)
		if err != nil {
			return err
		}
	}
	buckets := metric.WithExplicitBucketBoundaries(.005, .02, .1, .5, 2, 10, 60)
	e.writes, err = meter.Float64Histogram("sluice.sink.duration", seconds, buckets)
	return err
}

// Stop sends what is left.
func (e *Exporter) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := e.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// labels takes names and values in turn.
func labels(pairs ...string) metric.MeasurementOption {
	attributes := make([]attribute.KeyValue, len(pairs)/2)
	for i := range attributes {
		attributes[i] = attribute.String(pairs[2*i], pairs[2*i+1])
	}
	return metric.WithAttributes(attributes...)
}

// Took implements instance.Observer.
func (e *Exporter) Took(job, input, partition string, counts state.Counts, lag time.Duration) {
	ctx := context.Background()
	lane := labels("job", job, "input", input, "partition", partition)
	e.events.Add(ctx, counts.Events, lane)
	e.lag.Record(ctx, lag.Seconds(), lane)
	untimely := map[string]int64{
		"late":         counts.Late,
		"early":        counts.Early,
		"out_of_order": counts.OutOfOrder,
		"dropped":      counts.Dropped,
	}
	for kind, count := range untimely {
		e.untimely.Add(ctx, count, labels("job", job, "input", input, "kind", kind))
	}
}

// Wrote implements instance.Observer.
func (e *Exporter) Wrote(job, output string, rows []sink.Row, took time.Duration, err error) {
	ctx := context.Background()
	to := labels("job", job, "output", output)
	e.writes.Record(ctx, took.Seconds(), to)
	if err != nil {
		e.failed.Add(ctx, 1, to)
	} else {
		e.rows.Add(ctx, int64(len(rows)), to)
	}
}

// SetAside implements instance.Observer.
func (e *Exporter) SetAside(job string, letters int) {
	e.letters.Add(context.Background(), int64(letters), labels("job", job))
}

// Merged implements instance.Observer.
func (e *Exporter) Merged(job, output string, delay time.Duration) {
	e.delay.Record(context.Background(), delay.Seconds(), labels("job", job, "output", output))
}
