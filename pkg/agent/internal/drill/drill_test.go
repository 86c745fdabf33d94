package drill

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/node-herald/node-herald/pkg/api/notice"
)

var now = time.Date(2031, 3, 4, 5, 0, 0, 0, time.UTC)

const valid = `{"id":"a","effect":"Reboot","expiresAt":"2031-03-04T05:05:00Z"}`

func TestRefusals(t *testing.T) {
	for request, want := range map[string]string{
		`yes`:                 "use kubectl herald drill",
		`{"effect":"Reboot"}`: "with an id",
		`{"id":"a","effect":"Upgrade","expiresAt":"2031-03-04T05:05:00Z"}`:   "the effect must be",
		`{"id":"a","effect":"Terminate","expiresAt":"2031-03-04T05:05:00Z"}`: "--allow-terminate-drills",
		`{"id":"a","effect":"Pause","expiresAt":"2031-03-05T05:00:00Z"}`:     "at most 1h",
		`{"id":"a","effect":"Pause"}`:                                        "had expired",
	} {
		ruling := Policy{}.Rule(map[string]string{notice.AnnotationDrill: request}, now)
		assert.Contains(t, ruling.Reply.Refusal, want, request)
		assert.False(t, ruling.Running(), request)
	}
	assert.Contains(t, Policy{Disabled: true}.Rule(map[string]string{notice.AnnotationDrill: valid}, now).Reply.Refusal, "--disable-source")
}

func TestADrillThatRanEndsWithoutARefusal(t *testing.T) {
	annotations := map[string]string{notice.AnnotationDrill: valid, notice.AnnotationDrillReply: `{"id":"a"}`}
	assert.True(t, Policy{}.Rule(annotations, now).Running())
	assert.Equal(t, Ruling{Reply: notice.DrillReply{ID: "a"}}, Policy{}.Rule(annotations, now.Add(5*time.Minute)))
}

func FuzzRule(f *testing.F) {
	f.Add(valid, `{"id":"a"}`)
	f.Fuzz(func(t *testing.T, request, reply string) {
		ruling := Policy{}.Rule(map[string]string{notice.AnnotationDrill: request, notice.AnnotationDrillReply: reply}, now)
		assert.NotEqual(t, notice.EffectTerminate, ruling.Notice.Effect)
		assert.LessOrEqual(t, ruling.ExpiresAt.Sub(now), notice.MaxDrillLength+clockSlack)
		assert.LessOrEqual(t, len(ruling.Reply.ID), notice.MaxIDBytes)
	})
}
