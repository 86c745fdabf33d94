package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

const (
	headerTimeout = 10 * time.Second
	syncPatience  = 200 * time.Millisecond
)

// addServer serves the leader and those who stand by alike.
func (w *wiring) addServer(ctx context.Context) error {
	if w.Listen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", w.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w; give a free address", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{w.metrics, runtimemetrics.Registry}, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(reply http.ResponseWriter, _ *http.Request) { fmt.Fprintln(reply, "ok") })
	routes.HandleFunc("GET /readyz", func(reply http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), syncPatience)
		defer cancel()
		if !w.manager.GetCache().WaitForCacheSync(ctx) {
			http.Error(reply, "the Nodes, plans and NodeUpgrades have not been listed yet", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(reply, "ok")
	})
	return w.manager.Add(&manager.Server{
		Name: "metrics and health", Listener: listener, Server: &http.Server{Handler: routes, ReadHeaderTimeout: headerTimeout},
	})
}
