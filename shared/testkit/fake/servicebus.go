package fake

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// ServiceBus is one queue of the Standard tier with duplicate detection, which
// takes batches over REST.
type ServiceBus struct {
	Server
	// Sessions makes each message need a session id. Set it before the first request.
	Sessions bool

	queue    string
	messages []Message
	ids      map[string]bool
}

// A Message is one that the queue holds.
type Message struct {
	Body             string
	BrokerProperties map[string]string
	UserProperties   map[string]json.RawMessage
}

const serviceBusKey = "not-a-real-policy-key"

// NewServiceBus starts a namespace with one queue.
func NewServiceBus(queue string) *ServiceBus {
	s := &ServiceBus{queue: queue, ids: map[string]bool{}}
	s.start(func(*http.Request) bool { return true }, s.serve)
	return s
}

// Host is the namespace's name.
func (s *ServiceBus) Host() string { return strings.TrimPrefix(s.URL, "http://") }

// ConnectionString returns that of a policy that may send.
func (s *ServiceBus) ConnectionString() string {
	return "Endpoint=sb://" + s.Host() + "/;SharedAccessKeyName=send;SharedAccessKey=" + serviceBusKey
}

// Messages returns the queue's.
func (s *ServiceBus) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.messages
}

// Rows returns the messages' bodies.
func (s *ServiceBus) Rows() (rows []string) {
	for _, m := range s.Messages() {
		rows = append(rows, m.Body)
	}
	return rows
}

func isSigned(r *http.Request) bool {
	token, _ := url.ParseQuery(strings.TrimPrefix(r.Header.Get("Authorization"), "SharedAccessSignature "))
	mac := hmac.New(sha256.New, []byte(serviceBusKey))
	mac.Write([]byte(url.QueryEscape(token.Get("sr")) + "\n" + token.Get("se")))
	return token.Get("sig") == base64.StdEncoding.EncodeToString(mac.Sum(nil)) && token.Get("skn") == "send" &&
		strings.HasPrefix("http://"+r.Host+r.URL.Path, token.Get("sr"))
}

func (s *ServiceBus) serve(r *http.Request, body []byte) reply {
	var batch []Message
	switch {
	case !isSigned(r) && !hasToken(r, "https://servicebus.azure.net/.default"):
		return failure(http.StatusUnauthorized, "the token is not valid")
	case r.URL.Path != "/"+s.queue+"/messages":
		return failure(http.StatusGone, "no such entity")
	case r.Header.Get("Content-Type") != "application/vnd.microsoft.servicebus.json" || json.Unmarshal(body, &batch) != nil || len(batch) == 0:
		return failure(http.StatusBadRequest, "the batch is not valid")
	}
	size := 0
	for _, m := range batch {
		size += len(m.Body) + 100
		if key := m.BrokerProperties["PartitionKey"]; key != batch[0].BrokerProperties["PartitionKey"] || len(m.BrokerProperties["MessageId"]) > 128 {
			return failure(http.StatusBadRequest, "the batch has several partition keys, or a long id")
		}
		if s.Sessions && m.BrokerProperties["SessionId"] == "" {
			return failure(http.StatusBadRequest, "The SessionId was not set on a message")
		}
	}
	if size > 256<<10 || len(batch) > 100 {
		return failure(http.StatusForbidden, "the batch is too large")
	}
	for _, m := range batch {
		if id := m.BrokerProperties["MessageId"]; !s.ids[id] {
			s.ids[id], s.messages = true, append(s.messages, m)
		}
	}
	return reply{http.StatusCreated, nil}
}
