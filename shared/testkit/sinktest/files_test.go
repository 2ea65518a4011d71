package sinktest_test

import (
	"io/fs"
	"os"
)

// files lists every file in the output's data folder.
func (o *output) files() (names []string) {
	check(o.t, fs.WalkDir(os.DirFS(o.dataDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
