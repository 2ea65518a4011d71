package files

import (
	"context"
	"fmt"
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

	// maxDeletes bounds one Write's share of a clean-up. It is more than [maxCheckpointInterval], so it keeps up.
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
	// Whatever the setting, a commit stays for longer than a writer trusts its last listing.
	cutOff := l.retainedFrom("delta.logRetentionDuration", 30*day).Add(-2 * relistAfter)
	expired, err := l.expiredNames(ctx, cutOff)
	if err != nil {
		return err
	}
	return store.DeleteInOrder(ctx, l.container, expired[:min(len(expired), maxDeletes)])
}

// expiredNames lists the log from its oldest block, and only as far as one clean-up can delete.
func (l *deltaLog) expiredNames(ctx context.Context, cutOff time.Time) (expired []string, _ error) {
	newestBlock := (l.next - 1) / blockSize
	block, err := l.oldestBlock(ctx, newestBlock)
	if err != nil {
		return nil, err
	}
	var listed []string
	for ; block <= newestBlock; block++ {
		names, err := l.listBlock(ctx, block)
		if err != nil {
			return nil, err
		}
		listed = append(listed, names...)
		for _, version := range slices.Sorted(maps.Keys(l.parseListing(names).checkpoints)) {
			committed, known, err := l.commitTime(ctx, version)
			if err != nil {
				return nil, err
			}
			if !known {
				continue
			}
			if !committed.Before(cutOff) || len(expired) >= maxDeletes {
				return expired, nil
			}
			before, _ := slices.BinarySearch(listed, fmt.Sprintf("%s%020d", l.logFolder(), version))
			expired = listed[:before]
		}
	}
	return expired, nil
}

// oldestBlock finds where the log starts by bisection, since its versions have no gaps.
func (l *deltaLog) oldestBlock(ctx context.Context, newestBlock int64) (int64, error) {
	low := int64(0)
	high := newestBlock
	for low < high {
		middle := (low + high) / 2
		names, err := l.listBlock(ctx, middle)
		if err != nil {
			return 0, err
		}
		if len(names) == 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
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
