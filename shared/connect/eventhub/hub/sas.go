package hub

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"time"
)

// SASToken returns the Authorization header that Event Hubs and Service Bus
// take for everything under a resource's URL.
func SASToken(resource, keyName, key string, expiry time.Time) string {
	scope := url.QueryEscape(resource)
	seconds := strconv.FormatInt(expiry.Unix(), 10)
	signature := url.QueryEscape(SASSignature(scope, seconds, key))
	return fmt.Sprintf("SharedAccessSignature sr=%s&sig=%s&se=%s&skn=%s",
		scope, signature, seconds, url.QueryEscape(keyName))
}

// SASSignature signs a token's fields sr and se. scope is sr as the token has it, still escaped.
// The key is used as text, and is not decoded from base64.
func SASSignature(scope, expiry, key string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(scope + "\n" + expiry))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
