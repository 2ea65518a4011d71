// Command release builds the archives of a release, with their checksums.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	"sluice/shared/workbench/bundle"
)

const azure = "linux/amd64"

var (
	version = flag.String("version", "dev", "what 'sluice version' prints")
	targets = flag.String("targets", "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64", "the systems to build for")
	out     = flag.String("out", filepath.Join(bundle.Dir, "release"), "the folder to write to")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := release(); err != nil {
		log.Fatal(err)
	}
}

func release() error {
	if err := os.MkdirAll(*out, 0o750); err != nil {
		return err
	}
	handler, err := build(azure)
	if err != nil {
		return err
	}
	var checksums []byte
	for target := range strings.FieldsSeq(*targets) {
		name, archive, err := pack(target, handler)
		if err == nil {
			err = os.WriteFile(filepath.Join(*out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		log.Print("wrote ", filepath.Join(*out, name))
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(*out, "SHA256SUMS"), checksums, 0o644)
}

func build(target string) ([]byte, error) {
	system, architecture, _ := strings.Cut(target, "/")
	path := filepath.Join(*out, "building")
	defer os.Remove(path)
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+*version, "-o", path, "./cmd/sluice")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// pack makes one archive. Each holds the handler for Azure, so that any can package an app.
func pack(target string, handler []byte) (name string, archive []byte, err error) {
	name = "sluice-" + *version + "-" + strings.ReplaceAll(target, "/", "-")
	files := fstest.MapFS{name: {Mode: fs.ModeDir | 0o755}, name + "/docs": {Mode: fs.ModeDir | 0o755}}
	add := func(path string, data []byte, mode fs.FileMode) {
		files[name+"/"+path] = &fstest.MapFile{Data: data, Mode: mode}
	}
	pages, _ := fs.Glob(os.DirFS("."), "docs/*.*") // the pattern is sound
	for _, path := range append(pages, "README.md", "CHANGELOG.md", "LICENSE") {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", nil, err
		}
		add(path, data, 0o644)
	}
	program, isWindows := handler, strings.HasPrefix(target, "windows")
	if target != azure {
		program, err = build(target)
		if err != nil {
			return "", nil, err
		}
		add(bundle.LinuxHandler, handler, 0o755)
	}
	add(map[bool]string{false: "sluice", true: "sluice.exe"}[isWindows], program, 0o755)
	for _, file := range files {
		file.ModTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	}

	var data bytes.Buffer
	if isWindows {
		w := zip.NewWriter(&data)
		err = errors.Join(w.AddFS(files), w.Close())
		return name + ".zip", data.Bytes(), err
	}
	compressed := gzip.NewWriter(&data)
	w := tar.NewWriter(compressed)
	err = errors.Join(w.AddFS(files), w.Close(), compressed.Close())
	return name + ".tar.gz", data.Bytes(), err
}
