package app

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// Credential returns the identity of a connection, as the Functions host would choose it.
func (s *Services) Credential(connection string) azcore.TokenCredential {
	c := s.connection(connection)
	return s.credential(strings.EqualFold(c.part("credential"), "managedidentity"), c.part("clientId"), c.part("tenantId"), c.part("clientSecret"))
}

func (s *Services) credential(managed bool, clientID, tenantID, secret string) azcore.TokenCredential {
	if s.options.Credential != nil {
		return s.options.Credential
	}
	credential, _ := client(s, fmt.Sprint("credential/", managed, "/", clientID, "/", tenantID), func() (lazyCredential, error) {
		return sync.OnceValues(func() (azcore.TokenCredential, error) {
			switch {
			case secret != "":
				return azidentity.NewClientSecretCredential(tenantID, clientID, secret, nil)
			case clientID != "":
				return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ID: azidentity.ClientID(clientID)})
			case managed:
				return azidentity.NewManagedIdentityCredential(nil)
			}
			return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{TenantID: tenantID})
		}), nil
	})
	return credential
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
