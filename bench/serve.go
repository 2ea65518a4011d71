package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// A server is Sluice running an app of its own, on loopback.
type server struct {
	cmd     *exec.Cmd
	dir     string
	address string
	log     bytes.Buffer
	started time.Time
}

const discarding = "inputs: {events: {hub: events, partitions: 1}}\noutputs: {output: {type: discard}}\n"

// writeApp makes an app with a copy of the job under each name.
func (b *bench) writeApp(query, config string, names ...string) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "app")
	for i := 0; err == nil && i < len(names); i++ {
		folder := filepath.Join(dir, "functions", names[i])
		err = errors.Join(
			os.MkdirAll(folder, 0o700),
			os.WriteFile(filepath.Join(folder, "query.asaql"), []byte(query), 0o600),
			os.WriteFile(filepath.Join(folder, "job.yaml"), []byte(config), 0o600))
	}
	return dir, err
}

// start runs `serve --local` on one core, or `dev` on all, and waits for its port.
func (b *bench) start(dir string, dev bool) (*server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &server{dir: dir, address: listener.Addr().String()}
	_, port, err := net.SplitHostPort(s.address)
	if err := errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	if dev {
		s.cmd = onCores(runtime.NumCPU(), b.sluice, s.flags("dev", "--port", port)...)()
	} else {
		s.cmd = onCores(1, b.sluice, s.flags("serve", "--local")...)()
	}
	s.cmd.Env = append(s.cmd.Env, "FUNCTIONS_CUSTOMHANDLER_PORT="+port)
	s.cmd.Stdout, s.cmd.Stderr, s.started = &s.log, &s.log, time.Now()
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	for ; ; time.Sleep(time.Millisecond) {
		connection, err := new(net.Dialer).DialContext(context.Background(), "tcp", s.address)
		if err == nil {
			return s, connection.Close()
		}
		if time.Since(s.started) > 10*time.Second {
			return nil, s.stop(err)
		}
	}
}

func (s *server) flags(args ...string) []string {
	return append(args, "--app", s.dir, "--data", filepath.Join(s.dir, "data"))
}

// stop kills the server, as the host does, and adds its log to a failure.
func (s *server) stop(failure error) error {
	_ = s.cmd.Process.Kill() // it may have ended by itself
	_ = s.cmd.Wait()         // and it never ends well
	if failure != nil {
		failure = fmt.Errorf("%w\n%s", failure, &s.log)
	}
	return errors.Join(failure, os.RemoveAll(filepath.Join(s.dir, "data")))
}

func (s *server) call(method, path, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, "http://"+s.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, reply)
	}
	return reply, err
}

func (s *server) postAll(function, requests string) error {
	_, err := eachLine(requests, func(request []byte) error {
		_, err := s.call(http.MethodPost, "/"+function, "application/json", request)
		return err
	})
	return err
}

// confirm guards against timing a handler that sets its events aside.
func (s *server) confirm() error {
	reply, err := s.call(http.MethodGet, "/api/status", "", nil)
	if err == nil && !bytes.Contains(reply, []byte(`"deadLetters":0`)) {
		err = fmt.Errorf("there are dead letters: %s", reply)
	}
	return err
}

// serve returns a contender that times the whole life of a handler that is
// sent a file of requests.
func (b *bench) serve(j job, requests string) contender {
	return func() (time.Duration, error) {
		dir, err := b.writeApp(j.query, discarding, j.name)
		if err != nil {
			return 0, err
		}
		s, err := b.start(dir, false)
		if err != nil {
			return 0, err
		}
		err = s.stop(cmp.Or(s.postAll(j.name, requests), s.confirm()))
		return cpuTime(s.cmd.ProcessState), err
	}
}

// tuned names the quickest hand-written handler for each job.
var tuned = map[string]string{"flatten": "sonic+fastjson", "route": "sonic+sonic", "filter": "sonic+sonic", "window": "sonic+fastjson"}

func (b *bench) serveTable() error {
	header("Through the handler, in thousands of events a CPU-second:", "Job", "`serve`", "Usual handler", "Ratio", "Tuned handler", "Ratio")
	for _, j := range b.selected(jobs) {
		n := b.events(j.input)
		requests, err := b.requests(j.input, n, 500)
		if err != nil {
			return err
		}
		// The usual handler is slow enough to be timed on a tenth of the events.
		tenth, err := b.requests(j.input, n/10, 500)
		if err != nil {
			return err
		}
		var usual, best command
		if b.handlers != "" {
			usual, best = onCores(1, b.handlers, j.name, "std+std", tenth), onCores(1, b.handlers, j.name, tuned[j.name], requests)
		}
		took, err := b.race(b.serve(j, requests), usual.cpu(), best.cpu())
		if err != nil {
			return err
		}
		row(j.name, rate(n, took[0]), rate(n, 10*took[1]), ratio(10*took[1], took[0]), rate(n, took[2]), ratio(took[2], took[0]))
	}
	return nil
}

func (b *bench) batchTable() error {
	header("`serve` by batch size, in thousands of events a CPU-second:", "Job", "1", "100", "2,500")
	for _, j := range b.selected(jobs) {
		cells := []string{j.name}
		for _, size := range []int{1, 100, 2500} {
			n := min(b.events(j.input), 2000*size)
			requests, err := b.requests(j.input, n, size)
			if err != nil {
				return err
			}
			took, err := b.race(b.serve(j, requests))
			if err != nil {
				return err
			}
			cells = append(cells, rate(n, took[0]))
		}
		row(cells...)
	}
	return nil
}

func (b *bench) startTable() error {
	header("Cold start with 20 jobs, in milliseconds:", "Job", "Port open", "First batch of 500 done")
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("job", i))
	}
	for _, j := range b.selected(jobs) {
		dir, err1 := b.writeApp(j.query, discarding, names...)
		requests, err2 := b.requests(j.input, 500, 500)
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		var done time.Duration
		took, err := b.race(func() (time.Duration, error) {
			s, err := b.start(dir, false)
			if err != nil {
				return 0, err
			}
			open := time.Since(s.started)
			err = s.postAll(names[0], requests)
			done = time.Since(s.started)
			return open, s.stop(err)
		}, func() (time.Duration, error) { return done, nil })
		if err != nil {
			return err
		}
		row(j.name, fmt.Sprint(took[0].Milliseconds()), fmt.Sprint(took[1].Milliseconds()))
	}
	return nil
}
