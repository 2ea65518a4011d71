package bundle

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// LinuxHandler is the handler's name in a release for another system.
const LinuxHandler = "sluice-linux-amd64"

// Self returns the running program.
func Self() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// ForAzure returns Sluice as built for Linux on amd64: the file at path if one
// is given; else this program, if it is that; else the one that a release puts
// beside it; else one built from the source that this program was built from.
func ForAzure(ctx context.Context, path string) ([]byte, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, err
	}
	beside := filepath.Join(filepath.Dir(self), LinuxHandler)
	if _, missing := os.Stat(beside); path == "" && runtime.GOOS == "linux" && runtime.GOARCH == "amd64" {
		path = self
	} else if path == "" && missing == nil {
		path = beside
	} else if path == "" {
		return build(ctx)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if file, err := elf.NewFile(bytes.NewReader(data)); err != nil || file.Machine != elf.EM_X86_64 {
		return nil, fmt.Errorf("%s is not a program for Linux on amd64, which is what Azure runs", path)
	}
	return data, nil
}

func build(ctx context.Context) ([]byte, error) {
	// Under -trimpath the path is relative, and then the current folder is the best guess.
	source := "."
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) {
		source = filepath.Join(filepath.Dir(file), "..", "..", "..")
	}
	if _, err := os.Stat(filepath.Join(source, "cmd", "sluice")); err != nil {
		const where = "put " + LinuxHandler + " from the release beside this program, or give it with --handler"
		return nil, errors.New("Azure needs Sluice built for Linux: " + where) //nolint:staticcheck // a name
	}
	dir, err := os.MkdirTemp("", "sluice-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	target := filepath.Join(dir, Handler)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-o", target, "./cmd/sluice")
	cmd.Dir = source
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64")
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the handler for Linux: %w\n%s", err, out)
	}
	return os.ReadFile(target)
}
