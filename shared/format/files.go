package format

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Files returns the files that a path names, sorted: itself, all under a
// folder, or the matches of a pattern, in which ** spans folders. A folder's
// hidden files, and markers such as _SUCCESS, are left out.
func Files(path string) (files []string, err error) {
	switch info, statErr := os.Stat(path); {
	case statErr == nil && !info.IsDir():
		return []string{path}, nil
	case statErr == nil:
		err = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == path {
				return err
			}
			hidden := strings.ContainsAny(entry.Name()[:1], "._")
			if hidden && entry.IsDir() {
				return fs.SkipDir
			}
			if !hidden && !entry.IsDir() {
				files = append(files, name)
			}
			return nil
		})
	case strings.ContainsAny(path, "*?[{"):
		files, err = doublestar.FilepathGlob(path, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	default:
		return nil, statErr
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s names no files", path)
	}
	slices.Sort(files)
	return files, nil
}
