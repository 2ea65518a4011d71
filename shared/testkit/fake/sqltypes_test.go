package fake

import (
	"strconv"
	"testing"
)

// The times are the examples of Microsoft's pages on datetime, smalldatetime and time. A number is an error's.
func TestSQLServersDocumentedConversions(t *testing.T) {
	for _, c := range []struct{ declaration, sent, want string }{
		{"datetime", "1998-01-01T23:59:59.999Z", "1998-01-02T00:00:00.000Z"},
		{"datetime", "1998-01-01T23:59:59.995Z", "1998-01-01T23:59:59.997Z"},
		{"datetime", "1998-01-01T23:59:59.994Z", "1998-01-01T23:59:59.993Z"},
		{"datetime", "1998-01-01T23:59:59.991Z", "1998-01-01T23:59:59.990Z"},
		{"datetime", "1998-01-01T23:59:59.9900Z", "241"},
		{"datetime", "1752-12-31", "242"},
		{"smalldatetime", "2003-05-08T12:35:29.998Z", "2003-05-08T12:35:00Z"},
		{"smalldatetime", "2003-05-08T12:35:29.999Z", "2003-05-08T12:36:00Z"},
		{"time(3)", "12:34:54.1237", "12:34:54.124"},
		{"decimal(4,2)", "-1.005", "-1.01"},
		{"decimal(4,2)", "99.995", "8115"},
		{"int", "12.0", "8114"},
	} {
		got, errorNumber := SQLCast(c.sent, c.declaration)
		if errorNumber != 0 {
			got = strconv.Itoa(errorNumber)
		}
		if got != c.want {
			t.Errorf("%s into %s: got %s, want %s", c.sent, c.declaration, got, c.want)
		}
	}
}
