package diag

import "testing"

func TestErrorShowsPlaceTextAndHint(t *testing.T) {
	source := &Source{Name: "q.asaql", Text: "\uFEFF-- é\r\n\tSELECT 'é', UPER(Make) FROM cars\r\n"}
	got := Errorf(source.At(2, 14, 4), "unknown function UPER").Suggest("UPER", []string{"LOWER", "UPPER"}).Error()
	want := `q.asaql:2:14: unknown function UPER
  SELECT 'é', UPER(Make) FROM cars
              ^^^^
  hint: did you mean UPPER?`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNearest(t *testing.T) {
	known := []string{"temp", "humidity", "y"}
	for name, want := range map[string]string{"tmep": "temp", "HUMIDTY": "humidity", "pressure": "", "x": ""} {
		if got := Nearest(name, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
