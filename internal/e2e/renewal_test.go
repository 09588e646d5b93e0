package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

func init() {
	// fetch-secret is a secret command whose output, delay and failure the test decides.
	roles["fetch-secret"] = func(args []string) {
		resp, err := http.Get(args[0])
		if err != nil || resp.StatusCode != http.StatusOK {
			os.Exit(1)
		}
		_, _ = io.Copy(os.Stdout, resp.Body)
		_ = resp.Body.Close()
	}
}

// refusedTogether is a server that gives 401 to a number of requests, once all have come.
type refusedTogether struct {
	come atomic.Int32
	all  chan struct{}
}

const stormSize = 20

func (s *refusedTogether) refuse(w http.ResponseWriter, r *http.Request, got envelope) bool {
	if got.Params.Name != "refused" {
		return false
	}
	if s.come.Add(1) == stormSize {
		close(s.all)
	}
	select {
	case <-s.all:
	case <-r.Context().Done():
	}
	http.Error(w, "no", http.StatusUnauthorized)
	return true
}

func TestRefusedRequestsShareOneRenewal(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"command", "endpoint"} {
		for _, outcome := range []string{"same", "fails", "hangs"} {
			t.Run(source+"/"+outcome, func(t *testing.T) {
				t.Parallel()
				var asked atomic.Int32
				var isUnwell atomic.Bool
				renew := func(w http.ResponseWriter, r *http.Request, token string) {
					_ = r.ParseForm()
					switch asked.Add(1); {
					case !isUnwell.Load() || outcome == "same":
						fmt.Fprint(w, token)
					case outcome == "fails":
						http.Error(w, "down", http.StatusBadGateway)
					default:
						<-r.Context().Done()
					}
				}
				issuer := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					switch r.URL.Path {
					case "/secret":
						renew(w, r, "Bearer same-token")
					case "/token":
						renew(w, r, `{"access_token":"same-token"}`)
					default:
						fmt.Fprintf(w, `{"issuer":"http://%s","token_endpoint":"http://%[1]s/token"}`, r.Host)
					}
				}))
				storm := &refusedTogether{all: make(chan struct{})}
				s := faultyServer(t, "http", named("refused"), func(w http.ResponseWriter, r *http.Request, got envelope) bool {
					switch {
					case strings.HasPrefix(r.URL.Path, "/.well-known/"):
						fmt.Fprintf(w, `{"resource":"http://%s","authorization_servers":[%q]}`, r.Host, issuer)
					case r.Header.Get("Authorization") == "":
						http.Error(w, "no", http.StatusUnauthorized)
					default:
						return storm.refuse(w, r, got)
					}
					return true
				})
				args := append(asRobot("proxy", "--oauth-grant", "client-credentials"), s.flags...)
				if source == "command" {
					config := fmt.Sprintf(`{"upstream":{"url":%q,"headers":{"Authorization":{"command":[%q,"play","fetch-secret",%q]}}}}`,
						s.url, self, issuer+"/secret")
					args = []string{"proxy", "--config", writeFile(t, t.TempDir()+"/config.json", config)}
				}
				c := start(t, command(append(args, "--timeout", "2s")...)).handshake()
				c.ask(request(1, "tools/list"), result(1, "…"))
				isUnwell.Store(true)
				asked.Store(0)
				for i := range stormSize {
					c.send(call(10+i, "refused"))
				}
				for range stormSize {
					c.expect(`…"error":…`)
				}
				like(t, fmt.Sprint(asked.Load(), " renewals"), "1 renewals")
				// A failure is not remembered for requests that come after it.
				isUnwell.Store(false)
				c.ask(call(2, "refused"), `…401…`)
				like(t, fmt.Sprint(asked.Load(), " renewals"), "2 renewals")
			})
		}
	}
}

func TestTheHintNamesClientIDMetadataDocuments(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	p.change(func() { p.metadata = `"registration_endpoint":"","client_id_metadata_document_supported":true,` })
	p.run("login").is(t, 1, "", "…hint: …client ID metadata documents…--oauth-client-id…")
}
