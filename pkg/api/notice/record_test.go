package notice_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/pkg/api/notice"
)

// version1 is on users' Nodes, so every later release must read it whole.
const version1 = `{"version":1,
  "notices":[{"id":"e1","source":"aws-scheduled-events","effect":"Terminate","scheduled":true,"reason":"InstanceStop",
    "deadline":"2031-03-04T05:06:07Z","detail":"instance-stop","bootID":"b1","seenAt":"2031-03-01T00:00:00.123Z"}],
  "ended":[{"source":"aws-spot","id":"stop","at":"2031-02-01T00:00:00Z"}],
  "conditions":["MaintenanceScheduled","UpgradePending"]}`

func recordOf(value string) (notice.Record, error) {
	return notice.RecordOf(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"nodeherald.io/notices": value}}})
}

func TestVersion1OpensWhole(t *testing.T) {
	record, err := recordOf(version1)
	require.NoError(t, err)
	encoded, err := json.Marshal(record)
	require.NoError(t, err)
	assert.JSONEq(t, version1, string(encoded))

	_, err = recordOf(`{"version":2}`)
	assert.ErrorContains(t, err, "has version 2")
}

func FuzzRecordOf(f *testing.F) {
	f.Add(version1)
	f.Fuzz(func(t *testing.T, value string) {
		if record, err := recordOf(value); err != nil {
			assert.Zero(t, record)
		} else {
			assert.Equal(t, notice.RecordVersion, record.Version)
		}
	})
}
