package handlers

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sluice/shared/app"
	"sluice/shared/codec"
	"sluice/shared/hub"
	"sluice/shared/value"
)

const (
	maxSend   = 1 << 20 // of Event Hubs' Standard tier
	batchType = "application/vnd.microsoft.servicebus.json"
)

// AddSendAPI serves the Event Hubs REST send API at its own paths, for the
// embedded hub. If the settings hold policies, a send needs a SAS token.
func AddSendAPI(mux *http.ServeMux, a *app.App) error {
	policies, err := a.Policies()
	mux.HandleFunc("POST /{hub}/{path...}", func(w http.ResponseWriter, r *http.Request) {
		if policies != nil {
			if err := authorize(r.Header.Get("Authorization"), policies, r.URL.Path[1:], a.Now()); err != nil {
				refuse(w, http.StatusUnauthorized, err)
				return
			}
		}
		handlers{a}.send(w, r, r.PathValue("hub"), r.PathValue("path"))
	})
	return err
}

// ingest is that API under /api/ingest. The hub may also be given as ?hub=, or
// left out if the app has only one.
func (h handlers) ingest(w http.ResponseWriter, r *http.Request) {
	name, path, _ := strings.Cut(r.PathValue("path"), "/")
	if name == "" {
		name = r.URL.Query().Get("hub")
	}
	if names := h.app.HubNames(); name == "" && len(names) == 1 {
		name = names[0]
	} else if name == "" {
		refuse(w, http.StatusBadRequest, fmt.Errorf("post to /api/ingest/HUB, where HUB is one of: %s", strings.Join(names, ", ")))
		return
	}
	if path == "" {
		path = "messages"
	}
	h.send(w, r, name, path)
}

func (h handlers) send(w http.ResponseWriter, r *http.Request, name, path string) {
	var partition, publisher string
	switch parts := strings.Split(strings.TrimSuffix(path, "/"), "/"); {
	case len(parts) == 1 && parts[0] == "messages":
	case len(parts) == 3 && parts[0] == "partitions" && parts[2] == "messages":
		partition = parts[1]
	case len(parts) == 3 && parts[0] == "publishers" && parts[2] == "messages":
		publisher = parts[1]
	default:
		refuse(w, http.StatusNotFound, errors.New("post to HUB/messages or HUB/partitions/ID/messages"))
		return
	}
	target, _, err := h.app.Hub(name)
	if err != nil {
		h.refuseSend(w, name, err)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSend))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		h.refuseSend(w, name, fmt.Errorf("%w: the limit is %d bytes", hub.ErrTooLarge, maxSend))
		return
	}
	var runs []run
	if err == nil {
		runs, err = parseSend(r.Header, body)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	for _, run := range runs {
		route := hub.Route{Partition: partition}
		if partition == "" {
			route.Key = cmp.Or(publisher, run.key)
		}
		if err := target.Send(r.Context(), route, run.messages); err != nil {
			h.refuseSend(w, name, err)
			return
		}
	}
	w.WriteHeader(http.StatusCreated)
}

// A run is the messages of one request that have one partition key.
type run struct {
	key      string
	messages []hub.Message
}

type brokerProperties struct {
	PartitionKey string
}

func parseSend(header http.Header, body []byte) ([]run, error) {
	var broker brokerProperties
	if text := header.Get("BrokerProperties"); text != "" && json.Unmarshal([]byte(text), &broker) != nil {
		return nil, errors.New(`the BrokerProperties header is a JSON object such as {"PartitionKey":"k"}`)
	}
	if mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type")); mediaType != batchType {
		return []run{{broker.PartitionKey, []hub.Message{{Body: body, Properties: headerProperties(header)}}}}, nil
	}

	const form = `a batch is a JSON array of objects, each with a string "Body"`
	body, err := codec.Text(body)
	if err != nil {
		return nil, err
	}
	batch, err := codec.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", form, err)
	}
	if batch.Index(0).IsMissing() {
		return nil, errors.New(form)
	}
	var runs []run
	byKey := map[string]int{}
	for i, item := range batch.Elements() {
		var message hub.Message
		key := broker.PartitionKey
		for name, field := range item.Fields() {
			switch name := name.Text(); {
			case value.SameName(name, "Body") && field.Kind() == value.String:
				message.Body = field.AppendText([]byte{})
			case value.SameName(name, "UserProperties") && field.Kind() == value.Record:
				message.Properties = field.AppendJSON(nil)
			case value.SameName(name, "BrokerProperties"):
				key = cmp.Or(string(field.Field("PartitionKey").AppendText(nil)), key)
			}
		}
		if message.Body == nil {
			return nil, fmt.Errorf(`element %d of the batch needs a string "Body"`, i)
		}
		if _, seen := byKey[key]; !seen {
			byKey[key], runs = len(runs), append(runs, run{key: key})
		}
		runs[byKey[key]].messages = append(runs[byKey[key]].messages, message)
	}
	return runs, nil
}

// notProperty matches the headers of HTTP and of Azure's front ends. Some of
// them hold keys, which must not travel on with the event.
var notProperty = regexp.MustCompile(`(?i)^(x-|sec-|content-|accept|if-|proxy-|postman-)|` +
	`^(authorization|brokerproperties|cache-control|client-ip|connection|cookie|date|disguised-host|expect|forwarded|keep-alive|max-forwards|` +
	`origin|pragma|referer|request-context|request-id|te|traceparent|tracestate|upgrade|user-agent|via|was-default-hostname)$`)

// headerProperties returns a single event's own properties, which are its other
// headers. A value is a JSON string, number or boolean, or else plain text.
func headerProperties(header http.Header) []byte {
	var pairs []value.Value
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if notProperty.MatchString(name) {
			continue
		}
		text := strings.ToValidUTF8(header.Get(name), "\uFFFD")
		property, err := codec.Parse([]byte(text))
		if err != nil || property.Kind() == value.Record || property.Kind() == value.Array {
			property = value.Text(text)
		}
		pairs = append(pairs, value.Text(name), property)
	}
	if pairs == nil {
		return nil
	}
	return value.RecordOf(pairs).AppendJSON(nil)
}

func (h handlers) refuseSend(w http.ResponseWriter, name string, err error) {
	switch {
	case errors.Is(err, app.ErrUnknown), errors.Is(err, hub.ErrNotFound):
		refuse(w, http.StatusNotFound, err)
	case errors.Is(err, hub.ErrTooLarge):
		refuse(w, http.StatusRequestEntityTooLarge, err)
	default:
		h.app.Log.Error("could not send", "hub", name, "error", err)
		refuse(w, http.StatusServiceUnavailable, errors.New("the hub did not take the events; send them again"))
	}
}

// refuse answers as Event Hubs does.
func refuse(w http.ResponseWriter, code int, err error) {
	w.Header().Set("Content-Type", "application/xml; charset=utf-8")
	w.WriteHeader(code)
	_ = xml.NewEncoder(w).Encode(struct { // the caller has gone if it fails
		XMLName struct{} `xml:"Error"`
		Code    int
		Detail  string
	}{Code: code, Detail: err.Error()})
}
