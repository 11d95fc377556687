// Package authoptions turns a login from clouds.yaml into gophercloud's request, for the manager and the plug-in alike.
package authoptions

import (
	"github.com/gophercloud/gophercloud/v2"

	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// Of returns the options for tokens.Create.
func Of(auth clouds.Auth) *gophercloud.AuthOptions {
	options := &gophercloud.AuthOptions{
		UserID:                    auth.User.ID,
		Username:                  auth.User.Name,
		DomainID:                  auth.UserDomain.ID,
		DomainName:                auth.UserDomain.Name,
		ApplicationCredentialID:   auth.ApplicationCredential.ID,
		ApplicationCredentialName: auth.ApplicationCredential.Name,
		Scope: &gophercloud.AuthScope{
			ProjectID:   auth.Project.ID,
			ProjectName: auth.Project.Name,
			DomainID:    auth.ProjectDomain.ID,
			DomainName:  auth.ProjectDomain.Name,
			TrustID:     auth.TrustID,
		},
	}
	switch auth.Method {
	case clouds.Password:
		options.Password = string(auth.Secret)
	case clouds.ApplicationCredential:
		options.ApplicationCredentialSecret = string(auth.Secret)
	case clouds.Token:
		options.TokenID = string(auth.Secret)
	}
	return options
}
