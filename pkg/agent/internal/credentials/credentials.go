// Package credentials finds the identity under which the agent talks to the API server.
package credentials

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/node-herald/node-herald/pkg/agent/internal/hostfs"
)

const kubeadmKubeconfig = "/etc/kubernetes/kubelet.conf"

// Loader reads the credentials as they are now. Certificates come as data, so
// that a rotation shows as a difference.
type Loader func() (*rest.Config, error)

// New returns a Loader for the given kubeconfig, or if that is empty for the kubelet's.
func New(kubeconfig string, root hostfs.Root) Loader {
	if kubeconfig != "" {
		return func() (*rest.Config, error) {
			config, err := loadGiven(kubeconfig)
			if err != nil {
				return nil, fmt.Errorf("cannot use the kubeconfig %s: %w; correct --kubeconfig or $KUBECONFIG, or leave both unset to use the kubelet's", kubeconfig, err)
			}
			return config, nil
		}
	}
	return func() (*rest.Config, error) {
		config, err := loadFromHost(root, kubeadmKubeconfig)
		if err != nil {
			return nil, fmt.Errorf("cannot use the kubelet's kubeconfig: %w; mount it and the files that it names under --host-root, or give --kubeconfig", err)
		}
		return config, nil
	}
}

func loadGiven(kubeconfig string) (*rest.Config, error) {
	rules := clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}
	if paths := filepath.SplitList(kubeconfig); len(paths) > 1 {
		rules = clientcmd.ClientConfigLoadingRules{Precedence: paths}
	}
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	config, err := toREST(file)
	if err != nil {
		return nil, err
	}
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	config.CAFile, config.CertFile, config.KeyFile = "", "", ""
	return config, nil
}

// loadFromHost reads a kubeconfig, and the files that it names, as the host sees them.
func loadFromHost(root hostfs.Root, path string) (*rest.Config, error) {
	content, err := root.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := clientcmd.Load(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := clientcmdapi.MinifyConfig(file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	var failures []error
	inline := func(name *string, data *[]byte) {
		if *name == "" {
			return
		}
		if !filepath.IsAbs(*name) {
			*name = filepath.Join(filepath.Dir(path), *name)
		}
		content, err := root.ReadFile(*name)
		*name, *data, failures = "", content, append(failures, err)
	}
	for _, cluster := range file.Clusters {
		inline(&cluster.CertificateAuthority, &cluster.CertificateAuthorityData)
	}
	for _, user := range file.AuthInfos {
		inline(&user.ClientCertificate, &user.ClientCertificateData)
		inline(&user.ClientKey, &user.ClientKeyData)
		token := []byte(user.Token)
		inline(&user.TokenFile, &token)
		user.Token = strings.TrimSpace(string(token))
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	return toREST(file)
}

func toREST(file *clientcmdapi.Config) (*rest.Config, error) {
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("it names no cluster")
	}
	return config, err
}
