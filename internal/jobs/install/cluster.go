package install

import (
	"context"
	"os"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
)

// AnySeries follows every release of the node's suite.
const AnySeries = "any"

// A Cluster is a repository that someone else has built.
type Cluster struct {
	URL   string
	Trust aptrepo.Trust
	// Series, such as 24.10, keeps the node on those releases. Empty keeps what the node follows now.
	Series string
}

// An origin is the repository that the node is to follow.
type origin struct {
	aptrepo.Subscription
	draft *draft // nil for a cluster's
}

func (j *job) join(ctx context.Context, cluster Cluster) (origin, error) {
	distribution := j.node.suite
	if url, current := followed(); cluster.Series == "" && url == strings.TrimRight(cluster.URL, "/") {
		_, cluster.Series, _ = strings.Cut(current, "-")
	}
	if cluster.Series != "" && cluster.Series != AnySeries {
		distribution += "-" + cluster.Series
	}
	subscription, err := aptrepo.Subscribe(ctx, cluster.URL, distribution, j.node.architecture, cluster.Trust)
	if err == nil {
		j.update(ctx, j.apt.Client)
	}
	return origin{Subscription: subscription}, err
}

// followed returns what the node's source names, if it has one.
func followed() (url, distribution string) {
	text, _ := os.ReadFile(aptrepo.NodeSourcesFile)
	stanzas, _ := control.Parse(text) // a damaged one is replaced
	for _, stanza := range stanzas {
		if !strings.EqualFold(stanza.Get("Enabled"), "no") {
			return strings.TrimRight(stanza.Get("URIs"), "/"), stanza.Get("Suites")
		}
	}
	return "", ""
}
