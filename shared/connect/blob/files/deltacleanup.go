package files

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/store"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// maxDeletes bounds one Write's share of a clean-up. It is more than a table gains between two checkpoints.
	maxDeletes = 500
)

var (
	intervalSyntax = regexp.MustCompile(`^\s*(?:interval\s+)?(\d{1,4})\s+(second|minute|hour|day|week)s?\s*$`)
	intervalUnits  = map[string]time.Duration{
		"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": week,
	}
)

// retainedFrom returns the time from which a property, such as "interval 30 days", keeps things.
// A setting that it cannot read keeps everything.
func (s *tableState) retainedFrom(property string, byDefault time.Duration) time.Time {
	setting := s.property(property)
	if setting == "" {
		return time.Now().Add(-byDefault)
	}
	match := intervalSyntax.FindStringSubmatch(setting)
	if match == nil {
		return time.Time{}
	}
	count, _ := strconv.Atoi(match[1]) // the pattern has checked it
	return time.Now().Add(-time.Duration(count) * intervalUnits[match[2]])
}

// cleanUp deletes the log's files before the newest checkpoint that is past the table's retention.
// Each checkpoint lists every file, so keeping them all would take space as the square of the table's age.
func (l *deltaLog) cleanUp(ctx context.Context) error {
	if l.property("delta.enableExpiredLogCleanup") == "false" {
		return nil
	}
	// The day ends first, as in Spark. So no setting deletes a version that a writer is about to take.
	cutOff := l.retainedFrom("delta.logRetentionDuration", 30*day).Truncate(day).Add(-relistAfter)
	names, err := l.container.List(ctx, l.logFolder())
	if err != nil {
		return err
	}
	keepFrom, err := l.lastCheckpointBefore(ctx, l.parseListing(names), cutOff)
	if err != nil {
		return err
	}
	var expired []string
	for _, name := range names {
		version, _, ok := l.splitLogName(name)
		if ok && version < keepFrom && len(expired) < maxDeletes {
			expired = append(expired, name)
		}
	}
	return store.DeleteInOrder(ctx, l.container, expired)
}

// lastCheckpointBefore looks only as far as one clean-up can delete. It returns 0 if no checkpoint is that old.
func (l *deltaLog) lastCheckpointBefore(ctx context.Context, listing *logListing, cutOff time.Time) (int64, error) {
	versions := slices.Sorted(maps.Keys(listing.checkpoints))
	last := int64(0)
	for _, version := range versions {
		committed, known, err := l.commitTime(ctx, version)
		if err != nil {
			return 0, err
		}
		if !known {
			continue
		}
		if !committed.Before(cutOff) || last > versions[0]+maxDeletes {
			break
		}
		last = version
	}
	return last, nil
}

// commitTime reads the time that a commit gives for itself, since a store tells no object's age.
func (l *deltaLog) commitTime(ctx context.Context, version int64) (committed time.Time, known bool, _ error) {
	data, err := l.container.Get(ctx, l.name(version))
	if err != nil {
		return committed, false, ignoreNotFound(err)
	}
	err = eachCommitAction(data, func(kind string, body value.Value, _ []byte) error {
		if timestamp := body.Field("timestamp"); kind == "commitInfo" && timestamp.Kind() == value.Bigint {
			committed = time.UnixMilli(timestamp.Int())
			known = true
		}
		return nil
	})
	return committed, known, err
}
