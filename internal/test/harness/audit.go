package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
)

const adminUser = "admin"

// auditPolicy logs one line for each request of the programs under test, as it arrives.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
  - {level: None, userGroups: ["system:masters"]}
  - {level: Metadata}
`

// Request is one request that reached the API server.
type Request struct {
	Verb      string
	UserAgent string
	ObjectRef struct{ Resource, Subresource, Namespace, Name string }
}

func (c *Cluster) auditLog() string { return filepath.Join(c.dir, "audit.log") }

// RequestsBy returns every request so far of a user who is no administrator, from the server's own audit log.
func (c *Cluster) RequestsBy(t T, user string) []Request {
	t.Helper()
	content, err := os.ReadFile(c.auditLog())
	if os.IsNotExist(err) {
		return nil
	}
	Must(t, err)
	var requests []Request
	mark := []byte(`"username":` + strconv.Quote(user))
	for line := range bytes.Lines(content) {
		if bytes.Contains(line, mark) && bytes.HasSuffix(line, []byte("\n")) {
			var request Request
			Must(t, json.Unmarshal(line, &request))
			requests = append(requests, request)
		}
	}
	return requests
}
