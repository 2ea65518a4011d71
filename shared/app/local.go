package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"sluice/shared/app/generate"
	"sluice/shared/app/host"
	"sluice/shared/app/job"
)

const (
	localTick  = time.Second
	watchEvery = 300 * time.Millisecond
)

// ErrInUse says that another process is delivering the embedded hubs' events.
var ErrInUse = errors.New("another 'sluice dev' or 'sluice serve --local' is using this data folder")

// Own makes this process the only one that delivers from o's data folder, until
// it calls release or dies.
func (o *Options) Own() (release func() error, err error) {
	dir, err := filepath.Abs(o.DataDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("%s: %w; stop it, or give another folder with --data", o.DataDir, ErrInUse)
	}
	// The lock's last holder is dead, so its claims can be taken over at once.
	machine, _ := os.Hostname()
	o.Instance = digest([]string{machine, dir})
	return lock.Close, nil
}

// RunHost plays the Functions host for the embedded hubs, until ctx ends.
func (a *App) RunHost(ctx context.Context, handler http.Handler) error {
	listeners, err := a.Listeners()
	if err != nil {
		return err
	}
	h := &host.Host{Handler: handler, Listeners: listeners, Log: a.Log}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return h.Run(ctx) })
	group.Go(func() error {
		// Until the hubs are used, batches can only be posted to the handler by
		// hand. A tick would take their partitions for quiet, and move their
		// times up to now.
		for ticker := time.NewTicker(localTick); !anySent(ctx, listeners); {
			select {
			case <-ctx.Done():
				return nil
			case <-ticker.C:
			}
		}
		h.RunTimer(ctx, generate.Tick, localTick)
		return nil
	})
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Develop is RunHost, and reloads a job when its files change. It calls
// reloaded each time, with the mistakes of the jobs that go on as they were.
func (a *App) Develop(ctx context.Context, handler http.Handler, reloaded func(mistakes error)) error {
	seen := a.filesStamp()
	for ctx.Err() == nil {
		running, stop := context.WithCancel(ctx)
		done := make(chan error, 1)
		go func() { done <- a.RunHost(running, handler) }()
		for last := seen; seen == last && ctx.Err() == nil; seen = a.filesStamp() {
			select {
			case err := <-done:
				stop()
				return err
			case <-time.After(watchEvery):
			}
		}
		stop()
		if err := <-done; err != nil || ctx.Err() != nil {
			return err
		}
		reloaded(a.Reload())
	}
	return nil
}

// filesStamp changes when a file that a job runs on does.
func (a *App) filesStamp() string {
	var stamp strings.Builder
	root := filepath.Join(a.Dir, job.FunctionsDir)
	// A file that is being replaced can be missing for a moment, which is a change like any other.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		if entry.IsDir() && entry.Name() == "tests" && filepath.Dir(path) != root {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return stamp.String()
}
