package cosmos

import (
	"cmp"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/data/azcosmos"

	"sluice/shared/connect"
	"sluice/shared/connect/kit/cloud"
)

// A client is the SDK's client of one account.
type client struct{ sdk *azcosmos.Client }

// Close releases the SDK's caches.
func (c client) Close() error {
	c.sdk.Close()
	return nil
}

// openClient returns the connection's shared client. It dials nothing.
func openClient(c connect.Connection) (client, error) {
	return connect.Shared(c.Services, "cosmos/"+c.Name, func() (client, error) {
		const form = "a connection string, AccountEndpoint=https://...;AccountKey=<key>"
		fields := cloud.Fields(c.Secret())
		endpoint := cmp.Or(fields["accountendpoint"], c.Part("accountEndpoint"))
		if endpoint == "" && c.Secret() == "" {
			return client{}, c.Missing(form, "accountEndpoint")
		}
		if endpoint == "" {
			return client{}, c.Malformed(form)
		}
		sdk, err := newSDKClient(endpoint, fields["accountkey"], c.Credential())
		if err != nil {
			return client{}, c.Malformed(form)
		}
		return client{sdk}, nil
	})
}

// newSDKClient signs in with the key, or with the credential if there is no key.
func newSDKClient(endpoint, key string, credential azcore.TokenCredential) (*azcosmos.Client, error) {
	options := &azcosmos.ClientOptions{ClientOptions: azcore.ClientOptions{
		// The retries are sink.Retry's, because the SDK's leave out 449, 503 and a 429 inside a batch.
		Retry:           policy.RetryOptions{MaxRetries: -1},
		PerCallPolicies: []policy.Policy{batchPolicy{}},
	}}
	if key == "" {
		return azcosmos.NewClient(endpoint, credential, options)
	}
	signer, err := azcosmos.NewKeyCredential(key)
	if err != nil {
		return nil, err
	}
	return azcosmos.NewClientWithKey(endpoint, signer, options)
}
