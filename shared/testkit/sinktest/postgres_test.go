//go:build unix

package sinktest_test

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sluice/shared/testkit/sinktest"
)

// A postgres is a server of the test's own, which it may kill.
type postgres struct {
	t        *testing.T
	bin, dir string
	port     string
	process  *exec.Cmd
	db       *sql.DB
}

// nobody runs the server if the tests run as root, which PostgreSQL refuses.
const nobody = 65534

func (p *postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), append(args, "-D", p.dir)...)
	cmd.Dir = p.dir
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (p *postgres) url() string {
	return "postgres://test@127.0.0.1:" + p.port + "/postgres?sslmode=disable"
}

func newPostgres(t *testing.T) *postgres {
	p := &postgres{t: t, bin: needs(t, "SLUICE_TEST_POSTGRES_BIN")}
	var err error
	p.dir, err = os.MkdirTemp("", "sluice-postgres") // t.TempDir's parent is closed to other users
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(p.dir) })
	if os.Geteuid() == 0 {
		check(t, os.Chown(p.dir, nobody, nobody))
	}
	if out, err := p.command("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v: %s", err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	_, p.port, _ = net.SplitHostPort(free.Addr().String())
	free.Close()
	p.db, err = sql.Open("pgx", p.url())
	check(t, err)
	t.Cleanup(func() {
		p.db.Close()
		_ = p.process.Process.Signal(syscall.SIGQUIT)
	})
	p.start()
	return p
}

// start tries again while what is left of a killed server holds its memory.
func (p *postgres) start() {
	var running atomic.Bool
	for deadline := time.Now().Add(time.Minute); !running.Load() || p.db.PingContext(p.t.Context()) != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatal("PostgreSQL did not start")
		}
		if running.CompareAndSwap(false, true) {
			process := p.command("postgres", "-h", "127.0.0.1", "-p", p.port, "-k", "")
			check(p.t, process.Start())
			p.process = process
			go func() {
				_ = process.Wait()
				running.Store(false)
			}()
		}
	}
}

// kill sends SIGKILL to the server and to all its processes.
func (p *postgres) kill() {
	rows, err := p.db.QueryContext(p.t.Context(), "SELECT pid FROM pg_stat_activity")
	check(p.t, err)
	defer rows.Close()
	pids := []int{p.process.Process.Pid}
	for pid := 0; rows.Next(); pids = append(pids, pid) {
		check(p.t, rows.Scan(&pid))
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func TestPostgresKilledUnderLoad(t *testing.T) {
	server := newPostgres(t)
	db := realSQL("postgres", "pgx", func(*testing.T) string { return server.url() })
	const columns = ", columns: {k: int, n: bigint}"
	appended, _ := db(t, columns)
	summed, sums := db(t, ", mode: upsert, key: k, accumulate: n"+columns)

	// Two owners of each of two partitions write to both tables, and retry as the host does.
	const size = 50
	var limit, reached, failures atomic.Int64
	var owners sync.WaitGroup
	limit.Store(1 << 40)
	for owner := range 8 {
		out, step := []*output{appended, summed}[owner%2].open(), size*(1+owner/4)
		owners.Go(func() {
			for first := 0; first < int(limit.Load()) && t.Context().Err() == nil; {
				var rows []string
				for n := first; n < first+step; n++ {
					rows = append(rows, fmt.Sprintf(`{"k":%d,"n":%d}`, n%2, n))
				}
				b := sinktest.NewBatch(first/2, rows...)
				b.Stream = fmt.Sprint("hub/", owner/2%2)
				if err := out.Write(t.Context(), &b.Batch); err != nil || len(b.Rejected) > 0 {
					failures.Add(1)
					continue
				}
				first += step
				for seen := reached.Load(); int64(first) > seen && !reached.CompareAndSwap(seen, int64(first)); {
					seen = reached.Load()
				}
			}
		})
	}
	const kills = 3
	for range kills {
		for target, deadline := reached.Load()+10*size, time.Now().Add(time.Minute); reached.Load() < target; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the writers make no progress")
			}
		}
		server.kill()
		server.start()
	}
	total := (reached.Load()/(2*size) + 20) * 2 * size
	limit.Store(total)
	owners.Wait()
	t.Logf("%d rows a partition, %d kills, %d failed writes", total, kills, failures.Load())

	var rows, wrong int64
	check(t, server.db.QueryRowContext(t.Context(),
		"SELECT count(*), count(*) FILTER (WHERE copies <> 2) FROM (SELECT count(*) AS copies FROM "+appended.config.Table+" GROUP BY n) AS c").Scan(&rows, &wrong))
	if rows != total || wrong > 0 {
		t.Errorf("%d of %d numbers are there, and %d are not there once for each partition", rows, total, wrong)
	}
	half := total / 2
	expectCells(t, sums(), "k n", fmt.Sprint("0|", 2*half*(half-1)), fmt.Sprint("1|", 2*half*half))
}
