package repo

import (
	"context"
	"fmt"
	"strings"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// Login checks a username and a password with a registry, and stores them where Helm does: with the credential
// helper that the registry config names, or else in that file.
func (c *Client) Login(ctx context.Context, host string, access Access) error {
	host = registryHost(host)
	registry, err := remote.NewRegistry(host)
	if err != nil {
		return fmt.Errorf("%w\nName the registry by its host, like registry.example.com:5000", err)
	}
	registry.PlainHTTP = access.PlainHTTP
	if registry.Client, err = c.registryClient(host, access); err != nil {
		return err
	}
	if err := registry.Ping(ctx); err != nil {
		return explainRegistry(host, err)
	}
	return c.editLogins(ctx, func(store credentials.Store) error {
		return store.Put(ctx, credentials.ServerAddressFromRegistry(host), access.credential())
	})
}

// Logout removes the login to a registry. It leaves Docker's logins alone.
func (c *Client) Logout(ctx context.Context, host string) error {
	return c.editLogins(ctx, func(store credentials.Store) error { return credentials.Logout(ctx, store, registryHost(host)) })
}

// registryHost also takes the address of a chart, since that is what users usually have.
func registryHost(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	host, _, _ := strings.Cut(address, "/")
	return host
}

func (a Access) credential() auth.Credential {
	if a.Username == "" {
		return auth.Credential{RefreshToken: a.Password} // Docker calls it an identity token
	}
	return auth.Credential{Username: a.Username, Password: a.Password}
}

func (c *Client) logins() (credentials.Store, error) {
	store, err := credentials.NewStore(c.Paths.RegistryConfig, credentials.StoreOptions{AllowPlaintextPut: true, DetectDefaultNativeStore: true})
	if err != nil {
		return nil, fmt.Errorf("read the logins to registries: %w", err)
	}
	return store, nil
}

func (c *Client) editLogins(ctx context.Context, edit func(credentials.Store) error) error {
	unlock, err := lock(ctx, c.Paths.RegistryConfig+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	store, err := c.logins()
	if err != nil {
		return err
	}
	return edit(store)
}

// storedLogin looks in Helm's logins and then in Docker's. It is called only when a registry asks.
func (c *Client) storedLogin(ctx context.Context, host string) (auth.Credential, error) {
	store, err := c.logins()
	if err != nil {
		return auth.EmptyCredential, err
	}
	if docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		store = credentials.NewStoreWithFallbacks(store, docker)
	}
	login, err := credentials.Credential(store)(ctx, host)
	if err != nil {
		// Docker's config often names a helper that is not installed, and a public chart needs no login.
		c.warn("continuing without a login to %s: %v", host, err)
	}
	return login, nil
}

func (c *Client) registryClient(host string, access Access) (*auth.Client, error) {
	client, err := c.httpClient(access.TLS)
	if err != nil {
		return nil, err
	}
	credential := c.storedLogin
	if access.hasLogin() {
		credential = auth.StaticCredential(host, access.credential())
	}
	return &auth.Client{Client: client, Cache: auth.NewCache(), Credential: credential}, nil
}
