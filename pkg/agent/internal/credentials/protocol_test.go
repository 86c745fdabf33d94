package credentials

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzParseIssued(f *testing.F) {
	const good = `{"kind":"ExecCredential","status":{"token":"secret","expirationTimestamp":"2031-03-04T05:06:07Z"}}`
	credential, err := parseIssued([]byte(good))
	require.NoError(f, err)
	assert.Equal(f, "secret", credential.token)
	assert.True(f, credential.expiry.Equal(time.Date(2031, 3, 4, 5, 6, 7, 0, time.UTC)))
	f.Add([]byte(good))
	for answer, want := range map[string]string{
		"secret":        "not an ExecCredential",
		`{"status":{}}`: "neither a token nor a certificate",
		`{"status":{"token":"secret","clientKeyData":"secret"}}`: "no pair",
	} {
		_, err := parseIssued([]byte(answer))
		require.ErrorContains(f, err, want)
		assert.NotContains(f, err.Error(), "secret")
		f.Add([]byte(answer))
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		credential, err := parseIssued(answer)
		assert.Equal(t, err == nil, credential.token != "" || len(credential.key) > 0)
	})
}
