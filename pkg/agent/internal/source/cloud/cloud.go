// Package cloud tells which cloud a node is in, without the network, and gives that cloud's sources.
package cloud

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/node-herald/node-herald/pkg/agent/internal/source"
	"github.com/node-herald/node-herald/pkg/agent/internal/source/aws"
	"github.com/node-herald/node-herald/pkg/agent/internal/source/azure"
	"github.com/node-herald/node-herald/pkg/agent/internal/source/gcp"
	"github.com/node-herald/node-herald/pkg/agent/internal/source/metadata"
)

// Name is a value of --cloud.
type Name string

// The values of --cloud.
const (
	Auto  Name = "auto"
	AWS   Name = "aws"
	GCP   Name = "gcp"
	Azure Name = "azure"
	None  Name = "none"
)

// Set implements pflag.Value.
func (n *Name) Set(value string) error {
	name := Name(strings.ToLower(value))
	if !slices.Contains([]Name{Auto, AWS, GCP, Azure, None}, name) {
		return errors.New("use auto, aws, gcp, azure or none")
	}
	*n = name
	return nil
}

func (n *Name) String() string { return string(*n) }

// Type implements pflag.Value.
func (n *Name) Type() string { return "name" }

// DefaultEndpoint returns the cloud's own metadata service. It is an address
// because a node's DNS may be down. awsEndpointMode is the AWS SDKs' setting.
func DefaultEndpoint(name Name, awsEndpointMode string) url.URL {
	if name == AWS && strings.EqualFold(awsEndpointMode, "IPv6") {
		return url.URL{Scheme: "http", Host: "[fd00:ec2::254]"}
	}
	return url.URL{Scheme: "http", Host: "169.254.169.254"}
}

// Sources returns the cloud's sources. Nothing is contacted until one is read.
func Sources(name Name, endpoint url.URL) []source.Spec {
	switch name {
	case AWS:
		return aws.Sources(metadata.NewClient(endpoint))
	case GCP:
		return gcp.Sources(metadata.NewClient(endpoint))
	case Azure:
		return azure.Sources(metadata.NewClient(endpoint))
	default:
		return nil
	}
}
