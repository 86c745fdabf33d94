package gate

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

const (
	alertsTimeout  = 3 * time.Second
	maxAlertsBytes = 16 << 20
	maxAlertsNamed = 5
)

// aboutRollouts matches those of our own alerts that would hold back the very rollout that ends them.
var aboutRollouts = regexp.MustCompile(`^Herald(Reboot|Upgrade|Plan)`)

func (k *Keeper) alerts(ctx context.Context, p *plan.Plan) fleet.Wait {
	alerts, err := k.fetchAlerts(ctx, p.Spec.Gates.Alerts)
	if err != nil {
		return fleet.Waitf(v1alpha1.ReasonGateUnreadable, "Prometheus cannot be asked for its alerts (%v): check spec.gates.alerts.", fleet.Steady(err))
	}
	names := counted(p, alerts)
	if len(names) == 0 {
		return fleet.Wait{}
	}
	if len(names) > maxAlertsNamed {
		names = append(names[:maxAlertsNamed], "more")
	}
	return fleet.Waitf(v1alpha1.ReasonAlertsFiring, "Alerts are active: %s. Resolve them, or add them to gates.alerts.ignore.", strings.Join(names, ", "))
}

// counted returns the sorted names of the alerts that shut the gate.
func counted(p *plan.Plan, alerts []prometheus.Alert) []string {
	var names []string
	for _, alert := range alerts {
		name := string(alert.Labels[model.AlertNameLabel])
		set := labels.Set{}
		for key, value := range alert.Labels {
			set[string(key)] = string(value)
		}
		active := alert.State == prometheus.AlertStateFiring || alert.State == prometheus.AlertStatePending && p.Spec.Gates.Alerts.IncludePending
		matches := p.AlertMatch == nil && !aboutRollouts.MatchString(name) || p.AlertMatch != nil && p.AlertMatch.MatchString(name)
		if active && matches && p.AlertSelector.Matches(set) && (p.AlertIgnore == nil || !p.AlertIgnore.MatchString(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (k *Keeper) fetchAlerts(ctx context.Context, spec *v1alpha1.AlertGate) ([]prometheus.Alert, error) {
	ctx, cancel := context.WithTimeout(ctx, alertsTimeout)
	defer cancel()
	var secret corev1.Secret
	if spec.SecretName != "" {
		if err := k.Live.Get(ctx, client.ObjectKey{Namespace: k.Namespace, Name: string(spec.SecretName)}, &secret); err != nil {
			return nil, err
		}
	}
	tlsConfig, err := transport.TLSConfigFor(&transport.Config{TLS: transport.TLSConfig{
		CAData:   secret.Data[corev1.ServiceAccountRootCAKey],
		CertData: secret.Data[corev1.TLSCertKey],
		KeyData:  secret.Data[corev1.TLSPrivateKeyKey],
	}})
	if err != nil {
		return nil, fmt.Errorf("secret %s: %w", secret.Name, err)
	}
	var trips http.RoundTripper = bounded{&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true}}
	if token := strings.TrimSpace(string(secret.Data[corev1.ServiceAccountTokenKey])); token != "" {
		trips = transport.NewBearerAuthRoundTripper(token, trips)
	}
	// A redirect would carry the token to another host.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	connection, err := api.NewClient(api.Config{Address: string(spec.URL), Client: &http.Client{Transport: trips, CheckRedirect: noRedirects}})
	if err != nil {
		return nil, err
	}
	result, err := prometheus.NewAPI(connection).Alerts(ctx)
	return result.Alerts, err
}

// bounded fails a response that is over maxAlertsBytes.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAlertsBytes)
	}
	return response, err
}
