package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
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
		differsFromFirst := i > 0 && int(n) != rows
		if differsFromFirst || n == 0 {
			return 0, fmt.Errorf("%s gives %d rows, and Sluice %d", c(), n, rows)
		}
		rows = int(n)
	}
	return rows, nil
}
