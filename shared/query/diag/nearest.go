package diag

import (
	"strings"

	"github.com/hbollon/go-edlib"
)

// Nearest returns the known name that name is most likely a slip for, ignoring
// case, or "" if none is close.
func Nearest(name string, known []string) string {
	const longestName = 200 // the distance takes quadratic time
	if len(name) > longestName {
		return ""
	}
	nearest := ""
	least := len(name)/3 + 2 // a candidate must be nearer than this
	for _, candidate := range known {
		if len(candidate) > len(name)+least {
			continue
		}
		distance := edlib.OSADamerauLevenshteinDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least && distance < len(name) {
			nearest = candidate
			least = distance
		}
	}
	return nearest
}
