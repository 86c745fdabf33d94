package notify

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/node-herald/node-herald/pkg/api/notice"
)

const (
	resultSent   = "sent"
	resultFailed = "failed"
)

type metrics struct {
	messages, dropped *prometheus.CounterVec
	up                *prometheus.GaugeVec
	configInvalid     prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	return metrics{
		messages: factory.NewCounterVec(prometheus.CounterOpts{
			Name: notice.MetricNotificationMessages, Help: "Attempts to send a message, by result (sent or failed).",
		}, []string{"receiver", "result"}),
		dropped: factory.NewCounterVec(prometheus.CounterOpts{
			Name: notice.MetricNotificationDropped, Help: "Announcements that were given up because their receiver stayed down.",
		}, []string{"receiver"}),
		up: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: notice.MetricNotificationReceiverUp, Help: "0 if the latest attempt to send failed, else 1.",
		}, []string{"receiver"}),
		configInvalid: factory.NewGauge(prometheus.GaugeOpts{
			Name: notice.MetricNotificationConfigInvalid, Help: "1 if the Secret that configures notifications was refused, else 0.",
		}),
	}
}

// track starts each receiver's counters at 0, so that its first message shows as an increase.
func (m metrics) track(receivers []*receiver) {
	m.up.Reset()
	for _, r := range receivers {
		m.up.WithLabelValues(r.name).Set(1)
		m.dropped.WithLabelValues(r.name)
		m.messages.WithLabelValues(r.name, resultSent)
		m.messages.WithLabelValues(r.name, resultFailed)
	}
}
