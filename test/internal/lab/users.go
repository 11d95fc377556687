package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/applicationcredentials"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/roles"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/trusts"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/users"
)

// UsualRoles are those that a cluster with a load balancer needs.
var UsualRoles = []string{"member", "load-balancer_member"}

// UserOptions describe a user. The zero value has a password and no role.
type UserOptions struct {
	// Roles are given on the lab's ProjectID.
	Roles      []string
	NoPassword bool
}

// User is a Keystone user in the default domain.
type User struct {
	ID, Name, Password string

	lab   *Lab
	roles []trusts.Role
}

// NewUser makes a user with a random name.
func (l *Lab) NewUser(ctx context.Context, options UserOptions) (*User, error) {
	u := &User{Name: "user-" + strings.ToLower(rand.Text()[:8]), lab: l}
	if !options.NoPassword {
		u.Password = rand.Text()
	}
	created, err := users.Create(ctx, l.Admin, users.CreateOpts{Name: u.Name, Password: u.Password, DomainID: "default"}).Extract()
	if err != nil {
		return nil, err
	}
	u.ID = created.ID
	for _, role := range options.Roles {
		if err := u.Grant(ctx, role); err != nil {
			return nil, errors.Join(err, u.Delete(ctx))
		}
	}
	return u, nil
}

// RoleID finds a role by its name.
func (l *Lab) RoleID(ctx context.Context, role string) (string, error) {
	page, err := roles.List(l.Admin, roles.ListOpts{Name: role}).AllPages(ctx)
	if err != nil {
		return "", err
	}
	found, err := roles.ExtractRoles(page)
	if err != nil || len(found) != 1 {
		return "", errors.Join(fmt.Errorf("the lab has no role %s", role), err)
	}
	return found[0].ID, nil
}

// Grant gives the user a role on the lab's ProjectID.
func (u *User) Grant(ctx context.Context, role string) error {
	id, err := u.lab.RoleID(ctx, role)
	if err != nil {
		return err
	}
	u.roles = append(u.roles, trusts.Role{ID: id})
	return roles.Assign(ctx, u.lab.Admin, id, roles.AssignOpts{UserID: u.ID, ProjectID: u.lab.ProjectID}).ExtractErr()
}

// Revoke undoes Grant.
func (u *User) Revoke(ctx context.Context, role string) error {
	id, err := u.lab.RoleID(ctx, role)
	if err != nil {
		return err
	}
	u.roles = slices.DeleteFunc(u.roles, func(held trusts.Role) bool { return held.ID == id })
	return roles.Unassign(ctx, u.lab.Admin, id, roles.UnassignOpts{UserID: u.ID, ProjectID: u.lab.ProjectID}).ExtractErr()
}

// Delete takes the user's application credentials and trusts along. It may be called again.
func (u *User) Delete(ctx context.Context) error {
	return unlessGone(users.Delete(ctx, u.lab.Admin, u.ID).ExtractErr())
}

// CloudsYAML has the entry "openstack", which logs in by password: under a trust, or with "" to the project.
func (u *User) CloudsYAML(trustID string) []byte {
	scope := fmt.Sprintf("project_id: %q", u.lab.ProjectID)
	if trustID != "" {
		scope = fmt.Sprintf("trust_id: %q", trustID)
	}
	return u.lab.cloudsYAML("password", fmt.Sprintf("user_id: %q, password: %q, %s", u.ID, u.Password, scope))
}

// AddApplicationCredential returns a clouds.yaml with the entry "openstack". With a zero time, it never expires.
func (u *User) AddApplicationCredential(ctx context.Context, expiresAt time.Time) (cloudsYAML []byte, err error) {
	keystone, err := u.login(ctx)
	if err != nil {
		return nil, err
	}
	created, err := applicationcredentials.Create(ctx, keystone, u.ID, applicationcredentials.CreateOpts{Name: rand.Text(), ExpiresAt: optional(expiresAt)}).Extract()
	if err != nil {
		return nil, err
	}
	return u.lab.cloudsYAML("v3applicationcredential",
		fmt.Sprintf("application_credential_id: %q, application_credential_secret: %q", created.ID, created.Secret)), nil
}

// TrustOptions describe a trust. The zero value never expires.
type TrustOptions struct {
	Impersonate bool
	ExpiresAt   time.Time
}

// Trust delegates all the user's roles.
func (u *User) Trust(ctx context.Context, trustee *User, options TrustOptions) (trustID string, err error) {
	keystone, err := u.login(ctx)
	if err != nil {
		return "", err
	}
	created, err := trusts.Create(ctx, keystone, trusts.CreateOpts{
		TrustorUserID: u.ID, TrusteeUserID: trustee.ID, ProjectID: u.lab.ProjectID, Roles: u.roles,
		Impersonation: options.Impersonate, ExpiresAt: optional(options.ExpiresAt),
	}).Extract()
	if err != nil {
		return "", err
	}
	return created.ID, nil
}

func (u *User) login(ctx context.Context) (*gophercloud.ServiceClient, error) {
	return login(ctx, gophercloud.AuthOptions{IdentityEndpoint: u.lab.authURL, UserID: u.ID, Password: u.Password, TenantID: u.lab.ProjectID})
}

func (l *Lab) cloudsYAML(authType, auth string) []byte {
	return fmt.Appendf(nil, "clouds:\n  openstack:\n    region_name: %s\n    auth_type: %s\n    auth: {auth_url: %q, %s}\n", l.Region, authType, l.authURL, auth)
}

// optional is in UTC, since gophercloud drops a time's zone.
func optional(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}
