package chain

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"sluice/shared/runtime/stream"
)

func properties(label *Label) []byte {
	all := map[string]string{"other": "x", WriterProperty: label.Writer, LabelProperty: label.Encode()}
	text, _ := json.Marshal(all)
	return text
}

func place(number int64) Row {
	return Row{Place: stream.Position{Sequence: number, Enqueued: 100}, Time: 90}
}

// Hubs keep labels across releases, so the text must not change.
func TestALabelKeepsItsText(t *testing.T) {
	label := Label{Writer: "j/o", Queue: "q", Watermark: 80, Rows: []Row{place(7), place(8)}}
	if got := label.Encode(); got != "AQFxoAEOyAG0AQIAAA" {
		t.Errorf("got %s", got)
	}
	var read Label
	if !read.Parse(properties(&label)) || !reflect.DeepEqual(read, label) {
		t.Errorf("got %+v", read)
	}
}

func TestARepeatIsKnownInOtherMessageBoundaries(t *testing.T) {
	progress := Progress{}.Clone()
	var taken []int64
	for _, label := range []Label{
		{Writer: "j/o", Queue: "a", Watermark: 5, Rows: []Row{place(0), place(2)}},
		{Writer: "j/o", Queue: "a", Watermark: 3, Rows: []Row{place(2), place(5)}},
		{Writer: "j/o", Queue: "b", Watermark: 4, Rows: []Row{place(1)}},
	} {
		for i, row := range label.Rows {
			if progress.Take(&label, i) {
				taken = append(taken, row.Place.Sequence)
			}
		}
	}
	if !slices.Equal(taken, []int64{0, 2, 5, 1}) || progress.Watermarks.Of("j/o") != 5 {
		t.Errorf("took %v, up to %v", taken, progress.Watermarks)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(properties(&Label{Writer: "j/o", Queue: "q", Rows: []Row{place(1)}}))
	f.Add([]byte(`{"SluiceWriter":1,"SluiceLabel":"AQ"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var label, again Label
		if !label.Parse(text) {
			return
		}
		if !again.Parse(properties(&label)) || again.Encode() != label.Encode() {
			t.Errorf("%+v became %+v", label, again)
		}
	})
}
