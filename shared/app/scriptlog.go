package app

import (
	"log/slog"
	"sync/atomic"

	"sluice/shared/query/udf"
)

// A scriptLog passes on what a job's JavaScript writes to its console. A job is compiled
// before it has a log, and one that is only checked never gets one.
type scriptLog struct{ to atomic.Pointer[slog.Logger] }

func (l *scriptLog) write(function string, level slog.Level, text string) {
	if log := l.to.Load(); log != nil {
		udf.LogTo(log)(function, level, text)
	}
}
