package connect

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// An identity is a way of signing in to Entra.
type identity struct {
	managed                    bool
	clientID, tenantID, secret string
}

// Credential returns the connection's identity, as the Functions host would choose it.
func (c Connection) Credential() azcore.TokenCredential {
	return c.Services.credential(identity{
		managed:  strings.EqualFold(c.Part("credential"), "managedidentity"),
		clientID: c.Part("clientId"),
		tenantID: c.Part("tenantId"),
		secret:   c.Part("clientSecret"),
	})
}

// ManagedIdentity returns the managed identity with that client id, or the system's if the id is empty.
func (s *Services) ManagedIdentity(clientID string) azcore.TokenCredential {
	return s.credential(identity{managed: true, clientID: clientID})
}

func (s *Services) credential(id identity) azcore.TokenCredential {
	if s.options.Credential != nil {
		return s.options.Credential
	}
	key := fmt.Sprint("credential/", id.managed, "/", id.clientID, "/", id.tenantID)
	credential, _ := Shared(s, key, func() (lazyCredential, error) { return sync.OnceValues(id.newCredential), nil })
	return credential
}

func (id identity) newCredential() (azcore.TokenCredential, error) {
	switch {
	case id.secret != "":
		return azidentity.NewClientSecretCredential(id.tenantID, id.clientID, id.secret, nil)
	case id.clientID != "":
		options := &azidentity.ManagedIdentityCredentialOptions{ID: azidentity.ClientID(id.clientID)}
		return azidentity.NewManagedIdentityCredential(options)
	case id.managed:
		return azidentity.NewManagedIdentityCredential(nil)
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{TenantID: id.tenantID})
}

// A lazyCredential is made when its first token is asked for.
type lazyCredential func() (azcore.TokenCredential, error)

func (l lazyCredential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	credential, err := l()
	if err != nil {
		return azcore.AccessToken{}, err
	}
	return credential.GetToken(ctx, options)
}
