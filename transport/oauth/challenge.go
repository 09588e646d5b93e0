package oauth

import (
	"net/http"
	"regexp"
	"strings"
)

// challenge is what a server's refusal asks for.
type challenge struct {
	metadataURL string
	errorCode   string
	scopes      []string
	stepUp      bool
	refused     string        // the token that was sent
	request     *http.Request // that it went with
}

// parseChallenge reads the Bearer challenge among any others.
func parseChallenge(header http.Header) (c challenge) {
	part := regexp.MustCompile(`([\w-]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	escape := regexp.MustCompile(`\\(.)`)
	isBearer := false
	for _, found := range part.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		value := escape.ReplaceAllString(found[3], "$1") + found[4]
		switch name := strings.ToLower(found[1]); {
		case found[2] == "":
			isBearer = name == "bearer"
		case !isBearer:
		case name == "resource_metadata":
			c.metadataURL = value
		case name == "error":
			c.errorCode = value
		case name == "scope":
			c.scopes = strings.Fields(value)
		}
	}
	return c
}
