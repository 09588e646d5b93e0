//go:build !minimal

package oauth_test

import (
	"fmt"
	"net/url"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
)

func ExampleNew() {
	for _, address := range []string{"https://tracker.example/mcp", "http://tracker.example/mcp"} {
		server, _ := url.Parse(address)
		client, err := oauth.New(oauth.Options{Server: server, ClientCredentials: true, ClientID: "robot", ClientSecret: "secret"})
		if err != nil {
			fmt.Println(err)
			continue
		}
		// An Upstream on this endpoint gets a token when the server first asks for one.
		endpoint := transport.HTTP{URL: server, Credentials: client}
		fmt.Println(endpoint.URL)
	}
	// Output:
	// https://tracker.example/mcp
	// the server's URL, http://tracker.example/mcp, is not encrypted
}
