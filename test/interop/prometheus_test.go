//go:build interop

package interop

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/node-herald/node-herald/internal/test/harness"
)

// prometheus is a real Prometheus on loopback.
type prometheus struct {
	harness.Endpoint
	// URL is the base of its HTTP API.
	URL        string
	process    *harness.Process
	configPath string
}

// labelSet is the labels of one series.
type labelSet map[string]string

func prometheusProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	require.NoError(t, err, "install Prometheus: on Debian, run hack/install-packages prometheus")
	return path
}

// startPrometheus evaluates rules, the content of a rule file, five times a second.
// scrapeConfigs is a list of jobs in YAML's flow style or JSON, and may be empty.
func startPrometheus(t *testing.T, scrapeConfigs, rules string) *prometheus {
	t.Helper()
	dir, address := t.TempDir(), harness.FreeAddress(t)
	p := &prometheus{Endpoint: harness.Endpoint{Address: address}, URL: "http://" + address, configPath: filepath.Join(dir, "prometheus.yml")}
	require.NoError(t, os.WriteFile(p.configPath, []byte("global: {evaluation_interval: 200ms}\nrule_files: [rules.yaml]\nscrape_configs: "+scrapeConfigs), 0o600))
	p.writeRules(t, rules)
	p.process = harness.StartProcess(t, nil, prometheusProgram(t, "prometheus"),
		"--config.file="+p.configPath, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address, "--web.enable-lifecycle")
	harness.Eventually(t, "Prometheus", func() error {
		require.True(t, p.process.Running(), "Prometheus exited")
		if status, body := p.Get("/-/ready"); status != http.StatusOK {
			return errors.New(body)
		}
		return nil
	})
	return p
}

func (p *prometheus) writeRules(t *testing.T, rules string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(p.configPath), "rules.yaml"), []byte(rules), 0o600))
}

// setRules replaces the rules, and returns once the new ones are loaded.
func (p *prometheus) setRules(t *testing.T, rules string) {
	t.Helper()
	p.writeRules(t, rules)
	response, err := http.Post(p.URL+"/-/reload", "", nil)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
}

// prometheusData returns the data of a reply from the HTTP API, and fails the test on an error.
func prometheusData[Data any](t *testing.T, p *prometheus, route, query string) Data {
	t.Helper()
	status, body := p.Get("/api/v1/" + route + "?" + url.Values{"query": {query}}.Encode())
	require.Equal(t, http.StatusOK, status, "%s: %s", query, body)
	var reply struct{ Data Data }
	require.NoError(t, json.Unmarshal([]byte(body), &reply))
	return reply.Data
}

// query returns the series of an instant vector.
func (p *prometheus) query(t *testing.T, query string) (series []labelSet) {
	t.Helper()
	for _, sample := range prometheusData[struct{ Result []struct{ Metric labelSet } }](t, p, "query", query).Result {
		series = append(series, sample.Metric)
	}
	return series
}

// await returns the query's series once it has any.
func (p *prometheus) await(t *testing.T, query string) (series []labelSet) {
	t.Helper()
	harness.Eventually(t, query, func() error {
		if series = p.query(t, query); len(series) == 0 {
			return fmt.Errorf("%s has no such series", p.URL)
		}
		return nil
	})
	return series
}
