package hub

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strconv"
	"time"
)

// SASToken returns the Authorization header that Event Hubs and Service Bus
// take for everything under a resource's URL.
func SASToken(resource, keyName, key string, expiry time.Time) string {
	scope, seconds := url.QueryEscape(resource), strconv.FormatInt(expiry.Unix(), 10)
	return "SharedAccessSignature sr=" + scope + "&sig=" + url.QueryEscape(SASSignature(scope, seconds, key)) +
		"&se=" + seconds + "&skn=" + url.QueryEscape(keyName)
}

// SASSignature signs a token's sr, still escaped, and its se. The key is used as text.
func SASSignature(scope, expiry, key string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(scope + "\n" + expiry))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
