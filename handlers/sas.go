package handlers

import (
	"crypto/hmac"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/shared/app"
	"sluice/shared/connect/eventhub/hub"
)

// authorize checks a SAS token for a send to path, such as "calls/messages".
// The token's host is not checked, since a script signs for its real namespace.
func authorize(header string, policies []app.Policy, path string, now time.Time) error {
	fields := map[string]string{}
	token, isSAS := strings.CutPrefix(header, "SharedAccessSignature ")
	for field := range strings.SplitSeq(token, "&") {
		name, text, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[name] = text
	}
	// A + in a signature is itself, whether or not the sender escaped it.
	signature, _ := url.PathUnescape(fields["sig"])
	name, _ := url.QueryUnescape(fields["skn"])
	scope, _ := url.QueryUnescape(fields["sr"])
	expiry, err := strconv.ParseInt(fields["se"], 10, 64)
	if !isSAS || err != nil || scope == "" {
		const form = "SharedAccessSignature sr=...&sig=...&se=...&skn=..."
		return errors.New("MalformedToken: the Authorization header is " + form) //nolint:staticcheck // the service's
	}

	signed := slices.DeleteFunc(slices.Clone(policies), func(p app.Policy) bool {
		signed := hub.SASSignature(fields["sr"], fields["se"], p.Key)
		return !strings.EqualFold(p.Name, name) || !hmac.Equal([]byte(signature), []byte(signed))
	})
	if _, afterScheme, found := strings.Cut(scope, "://"); found {
		scope = afterScheme
	}
	scope, _, _ = strings.Cut(scope, "?")
	_, scope, _ = strings.Cut(scope, "/")
	switch {
	case len(signed) == 0:
		return errors.New("InvalidSignature: no policy of that name made this signature")
	case !now.Before(time.Unix(expiry, 0)):
		return errors.New("ExpiredToken: the token has expired")
	case !isUnder(path, scope) || !slices.ContainsFunc(signed, func(p app.Policy) bool { return isUnder(path, p.Hub) }):
		return errors.New("InvalidAudience: the token, or its policy, is for another hub")
	case !slices.ContainsFunc(signed, func(p app.Policy) bool { return p.Send && isUnder(path, p.Hub) }):
		return errors.New("Unauthorized: the policy has no Send right") //nolint:staticcheck // the service's wording
	}
	return nil
}

func isUnder(path, scope string) bool {
	scope = strings.Trim(scope, "/")
	return scope == "" || strings.HasPrefix(strings.ToLower(path)+"/", strings.ToLower(scope)+"/")
}
