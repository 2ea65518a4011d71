package app

import (
	"fmt"
	"strings"

	"sluice/shared/connect/kit/cloud"
)

// PoliciesSetting holds the embedded hubs' SAS policies, separated by |.
const PoliciesSetting = "SluicePolicies"

// A Policy is a key with its rights.
type Policy struct {
	Name, Key string
	Hub       string // all hubs if it is empty
	Host      string // of a real namespace
	Send      bool
}

// Policies returns those of the embedded hubs.
func (a *App) Policies() ([]Policy, error) {
	return ParsePolicies(PoliciesSetting, a.Services.Connection(PoliciesSetting).Secret())
}

// ParsePolicies reads policies, each written as a connection string with Rights.
func ParsePolicies(setting, text string) ([]Policy, error) {
	var policies []Policy
	for one := range strings.SplitSeq(text, "|") {
		if strings.TrimSpace(one) == "" {
			continue
		}
		fields := cloud.Fields(one)
		rights := strings.ToLower(fields["rights"])
		policy := Policy{
			Name: fields["sharedaccesskeyname"],
			Key:  fields["sharedaccesskey"],
			Hub:  fields["entitypath"],
			Host: cloud.EndpointHost(fields["endpoint"]),
			Send: rights == "" || strings.Contains(rights, "send") || strings.Contains(rights, "manage"),
		}
		if policy.Name == "" || policy.Key == "" {
			return nil, fmt.Errorf("the app setting %s must be SharedAccessKeyName=NAME;SharedAccessKey=<key>, "+
				"with Rights=Send or Listen and EntityPath=HUB if wanted", setting)
		}
		policies = append(policies, policy)
	}
	return policies, nil
}
