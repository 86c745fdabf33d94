package metadata

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Go never proxies loopback, so no test over a connection here could show this.
func TestNoProxyIsConsulted(t *testing.T) {
	assert.Nil(t, NewClient(url.URL{}).http.Transport.(*http.Transport).Proxy)
}
