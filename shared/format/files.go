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
func Files(path string) ([]string, error) {
	var files []string
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir():
		return []string{path}, nil
	case err == nil:
		files, err = filesUnder(path)
	case strings.ContainsAny(path, "*?[{"):
		files, err = doublestar.FilepathGlob(path, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	default:
		return nil, err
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

func filesUnder(folder string) ([]string, error) {
	var files []string
	err := filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == folder {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "_")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() {
			files = append(files, name)
		}
		return nil
	})
	return files, err
}
