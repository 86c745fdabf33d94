package notify

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/node-herald/node-herald/pkg/api/notice"
)

func composed(t *testing.T, template string, announcements ...notice.Announcement) (notice.Notification, error) {
	r, err := newReceiver(receiverConfig{URL: "http://127.0.0.1", Template: template})
	require.NoError(t, err)
	r.cluster = "prod"
	var batch []news
	for _, a := range announcements {
		batch = append(batch, newsOf("", a, ""))
	}
	return compose(r, batch)
}

func TestTheDefaultMessage(t *testing.T) {
	batch := []notice.Announcement{
		{Topic: notice.TopicPlanCompleted, Plan: "os", Reason: "UpToDate", Message: "3 of 3 nodes are completed."},
		{Topic: notice.TopicMaintenanceScheduled, Node: "db-1", Source: notice.SourceDrill, Reason: "Drill"},
	}
	for i := range 200 {
		batch = append(batch, notice.Announcement{Topic: notice.TopicTerminating, Node: fmt.Sprint("n", i)})
	}
	n, err := composed(t, "", batch...)
	require.NoError(t, err)
	assert.Equal(t, `Cluster prod
Terminating (200): n0, n1, n2, n3, n4, n5, n6, n7, n8, n9 and 190 more
DRILL MaintenanceScheduled: node db-1 (Drill)
PlanCompleted: plan os (UpToDate): 3 of 3 nodes are completed.`, n.Text)
	assert.Len(t, n.Announcements, 202)
}

func TestANodesTextStaysText(t *testing.T) {
	const marked = "<!channel> @here [a](https://example.com) *b* _c_ `d` {{.Cluster}} snake_case"
	n, err := composed(t, "*{{range .Announcements}}{{.Message}}{{end}}*", notice.Announcement{Topic: notice.TopicTerminating, Message: marked + "\nforged"})
	require.NoError(t, err)
	assert.Equal(t, "*‹!channel› ＠here ［a］(https:∕∕example.com) ∗b∗ ＿c＿ ˋdˋ {{.Cluster}} snake_case forged*", n.Text)
	assert.Equal(t, marked+" forged", n.Announcements[0].Message)
}

func FuzzEveryFieldIsInert(f *testing.F) {
	f.Add("<a href='x://y'>@all</a>\r\n\u202e&#64;\\ [x] \xff" + strings.Repeat("é", 3000))
	f.Fuzz(func(t *testing.T, untrusted string) {
		a := notice.Announcement{Topic: notice.TopicTerminating, Reason: untrusted, Message: untrusted, Source: notice.Source(untrusted)}
		n, err := composed(t, "={{range .Announcements}}{{.Reason}} {{.Source}} {{.Message}} {{end}}", a, a, a, a, a, a, a, a, a)
		require.NoError(t, err)
		assert.False(t, strings.ContainsAny(n.Text, "<>[]@&`*\\\r\n\u202e"), n.Text)
		assert.NotContains(t, n.Text, "://")
		assert.True(t, utf8.ValidString(n.Text))
		assert.LessOrEqual(t, len(n.Text), maxTextBytes)
	})
}

func TestATemplateThatFailsLateLosesNoMessage(t *testing.T) {
	n, err := composed(t, "{{(index .Announcements 1).Node}}", notice.Announcement{Topic: notice.TopicTerminating, Node: "only"})
	require.Error(t, err)
	assert.Equal(t, "Cluster prod\nTerminating: node only", n.Text)
}
