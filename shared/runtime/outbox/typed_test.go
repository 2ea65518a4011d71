package outbox_test

import (
	"testing"

	"sluice/shared/query/value"
	"sluice/shared/testkit/stagetest"
)

func byColumn() *stagetest.Sink {
	out := stagetest.Cursor()
	out.Is.ByColumn = true
	return out
}

func TestAQueuedRowOutlivesAChangeOfItsOutputsFormat(t *testing.T) {
	r := stagetest.New(t, copying, byColumn())
	r.Start("a").Accept(0, r.Send(0, `{"v":1}`))

	sendsJSON := stagetest.Cursor()
	r.Deploy(copying, sendsJSON)
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"v":2}`))
	r.Must(p.Deliver())
	sendsJSON.Want(t, `{"v":1}`, `{"v":2}`)
}

func TestARefusedTypedRowIsJSONInItsLetter(t *testing.T) {
	out := byColumn()
	out.Refuses = "bad"
	r := stagetest.New(t, copying, out)
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"v":"bad"}`, `{"v":"good"}`))
	r.Must(p.Deliver())

	if rows := out.Rows(); len(rows) != 1 || !value.IsTypedRow([]byte(rows[0])) {
		t.Errorf("the sink got %q, want one typed row", rows)
	}
	if letters := r.Letters(); len(letters) != 1 || string(letters[0].Row) != `{"v":"bad"}` {
		t.Errorf("got the letters %+v", letters)
	}
}
