package harness

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// AgentConfig says how to run the built herald-agent.
type AgentConfig struct {
	NodeName string
	Host     Host
	// Kubeconfig is left out of the command line if it is empty.
	Kubeconfig string
	// Cloud is a value of --cloud, by default none. Any other needs a MetadataURL on loopback.
	Cloud       string
	MetadataURL string
	Args, Env   []string
	// Launcher is a command that the agent is run through, such as one that sets its capabilities.
	Launcher []string
}

// Agent is a running herald-agent.
type Agent struct {
	*Process
	Endpoint
}

// StartAgent runs the agent, and does not wait for it. It never lets the agent
// near a real metadata service.
func StartAgent(t T, config AgentConfig) *Agent {
	t.Helper()
	address := FreeAddress(t)
	args := append([]string{"--node-name=" + config.NodeName, "--host-root=" + config.Host.Root, "--listen=" + address}, config.Args...)
	if config.Kubeconfig != "" {
		args = append(args, "--kubeconfig="+config.Kubeconfig)
	}
	switch {
	case config.Cloud == "" || config.Cloud == "none":
		args = append(args, "--cloud=none")
	case strings.HasPrefix(config.MetadataURL, "http://127.0.0.1:"), strings.HasPrefix(config.MetadataURL, "http://[::1]:"):
		args = append(args, "--cloud="+config.Cloud, "--metadata-url="+config.MetadataURL)
	default:
		Must(t, fmt.Errorf("an agent with a cloud needs a metadata URL on loopback, not %q", config.MetadataURL))
	}
	command := slices.Concat(config.Launcher, []string{Binary(t, "herald-agent")}, args)
	return &Agent{Process: StartProcess(t, config.Env, command[0], command[1:]...), Endpoint: Endpoint{address}}
}

// Endpoint is the HTTP address of an agent or a controller.
type Endpoint struct{ Address string }

var unpooled = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience}

// Get returns the status and body of a route. If nothing answers, they are 0 and the error.
func (e Endpoint) Get(path string) (status int, body string) {
	response, err := unpooled.Get("http://" + e.Address + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(content)
}

// WaitUntilReady waits for /readyz to answer 200.
func (e Endpoint) WaitUntilReady(t T) {
	t.Helper()
	e.waitForReadyz(t, http.StatusOK, "")
}

// WaitUntilUnready waits for /readyz to answer 503 with this in its explanation, which it returns.
func (e Endpoint) WaitUntilUnready(t T, because string) string {
	t.Helper()
	return e.waitForReadyz(t, http.StatusServiceUnavailable, because)
}

func (e Endpoint) waitForReadyz(t T, want int, text string) (body string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("/readyz to answer %d %q", want, text), func() error {
		var status int
		if status, body = e.Get("/readyz"); status != want || !strings.Contains(body, text) {
			return fmt.Errorf("%d %s", status, body)
		}
		return nil
	})
	return body
}

// Metric returns the value of one series, spelled as /metrics spells it.
func (e Endpoint) Metric(series string) (float64, error) {
	_, body := e.Get("/metrics")
	for line := range strings.Lines(body) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("there is no series %s", series)
}

// WaitForMetric waits until the series has this value.
func (e Endpoint) WaitForMetric(t T, series string, want float64) {
	t.Helper()
	e.waitForMetric(t, series, func(value float64) bool { return value == want })
}

// WaitForIncrease waits until a counter has risen by so much.
func (e Endpoint) WaitForIncrease(t T, series string, by float64) {
	t.Helper()
	start, _ := e.Metric(series) // A counter that is missing is at 0.
	e.waitForMetric(t, series, func(value float64) bool { return value >= start+by })
}

func (e Endpoint) waitForMetric(t T, series string, accept func(float64) bool) {
	t.Helper()
	Eventually(t, series, func() error {
		value, err := e.Metric(series)
		if err == nil && !accept(value) {
			err = fmt.Errorf("it is %v", value)
		}
		return err
	})
}
