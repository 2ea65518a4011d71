package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A command makes a process that has not started.
type command func() *exec.Cmd

func onCores(cores int, name string, args ...string) command {
	return func() *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), name, args...)
		cmd.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", cores))
		return cmd
	}
}

// run sends the rows to stdout, or to the null device if that is nil.
func (c command) run(stdout io.Writer) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	cmd := c()
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return cmd.ProcessState, nil
}

func cpuTime(state *os.ProcessState) time.Duration { return state.UserTime() + state.SystemTime() }

func (c command) cpu() contender {
	if c == nil {
		return nil
	}
	return func() (time.Duration, error) {
		state, err := c.run(nil)
		if err != nil {
			return 0, err
		}
		return cpuTime(state), nil
	}
}

func (c command) wall() contender {
	return func() (time.Duration, error) {
		start := time.Now()
		_, err := c.run(nil)
		return time.Since(start), err
	}
}

// sameRowCount guards against timing a program that does less work.
func sameRowCount(commands ...command) (rows int, err error) {
	for i, c := range commands {
		if c == nil {
			continue
		}
		var n lineCounter
		if _, err := c.run(&n); err != nil {
			return 0, err
		}
		if i > 0 && int(n) != rows || n == 0 {
			return 0, fmt.Errorf("%s gives %d rows, and Sluice %d", c(), n, rows)
		}
		rows = int(n)
	}
	return rows, nil
}

// query returns the command that runs a job over its file.
func (b *bench) query(j job, cores int) (command, error) {
	path, err := b.path(j.input)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(b.dir, "*.asaql")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(j.query)
	err = errors.Join(err, file.Close())
	args := []string{"query", file.Name(), "--input", "events=" + path}
	if strings.Contains(j.query, "JOIN agents") {
		reference, failed := b.path(agents)
		args, err = append(args, "--reference", "agents="+reference), errors.Join(err, failed)
	}
	if strings.Contains(j.query, "udf.") {
		script := filepath.Join(b.dir, "minutes.js")
		args, err = append(args, "--udf", "minutes="+script), errors.Join(err, os.WriteFile(script, []byte(minutesUDF), 0o600))
	}
	return onCores(cores, b.sluice, args...), err
}

func (b *bench) selected(all []job) []job {
	return slices.DeleteFunc(slices.Clone(all), func(j job) bool { return !b.only.MatchString(j.name) })
}

func (b *bench) queryTable() error {
	header("From a file, in thousands of events a CPU-second:", "Job", "Rows", "`query`", "DuckDB", "Ratio")
	for _, j := range b.selected(jobs) {
		sluice, err := b.query(j, 1)
		if err != nil {
			return err
		}
		var duckdb command
		if b.duckdb != "" {
			file := "'" + strings.ReplaceAll(filepath.Join(b.dir, j.input.file), "'", "''") + "'"
			duckdb = onCores(1, b.duckdb, "-c", "SET threads = 1; "+strings.ReplaceAll(j.duckdb, "$file", file))
		}
		rows, err := sameRowCount(sluice, duckdb)
		if err != nil {
			return err
		}
		took, err := b.race(sluice.cpu(), duckdb.cpu())
		if err != nil {
			return err
		}
		n := b.events(j.input)
		row(j.name, fmt.Sprint(rows), rate(n, took[0]), rate(n, took[1]), ratio(took[1], took[0]))
	}
	return nil
}

func (b *bench) featureTable() error {
	header("Features, in thousands of events a CPU-second:", "Feature", "Rows an event", "`query`", "Cost, in plain filters")
	plain, err := b.query(onCalls("", plainFilter), 1)
	if err != nil {
		return err
	}
	for _, j := range b.selected(features) {
		feature, err := b.query(j, 1)
		if err != nil {
			return err
		}
		rows, err := sameRowCount(feature)
		if err != nil {
			return err
		}
		took, err := b.race(feature.cpu(), plain.cpu())
		if err != nil {
			return err
		}
		n := b.events(j.input)
		cost := ratio(took[0]*time.Duration(b.events(someCalls)), took[1]*time.Duration(n))
		if j.input.events != someCalls.events { // its events are larger
			cost = ratio(took[0]*b.kilobytes(someCalls), took[1]*b.kilobytes(j.input)) + " a byte"
		}
		row(j.name, fmt.Sprintf("%.2f", float64(rows)/float64(n)), rate(n, took[0]), cost)
	}
	return nil
}

// kilobytes is the size of an input that has been written, as a factor for times.
func (b *bench) kilobytes(in input) time.Duration {
	info, err := os.Stat(filepath.Join(b.dir, in.file))
	if err != nil {
		return 0
	}
	return time.Duration(info.Size() >> 10)
}

func (b *bench) scalingTable() error {
	header("Scaling of `query`:", "Job", "Speed on two cores", "MB at a tenth of the events", "MB")
	for _, j := range b.selected(jobs) {
		small := j
		small.input.file, small.input.events = "tenth-"+j.input.file, j.input.events/10
		one, err1 := b.query(j, 1)
		two, err2 := b.query(j, 2)
		tenth, err3 := b.query(small, 2)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		took, err1 := b.race(one.wall(), two.wall())
		less, err2 := tenth.run(nil)
		more, err3 := two.run(nil)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		row(j.name, ratio(took[0], took[1]), peakMB(less), peakMB(more))
	}
	return nil
}
