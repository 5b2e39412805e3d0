package kube

import (
	"encoding/base64"
	"errors"
	"net/url"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/rest"
)

// errKubeconfig replaces a parser's error, which could quote a secret.
var errKubeconfig = errors.New("its user credential is not a kubeconfig for one server")

// A kubeconfig is all that azroll takes from one. Plugins, paths, proxies and
// insecure-skip-tls-verify are not even parsed.
type kubeconfig struct {
	server *url.URL
	tls    rest.TLSClientConfig
	// token is empty for a cluster that uses Entra or a client certificate.
	token string
}

// entra reports whether the kubeconfig leaves it to the caller to sign in.
func (k kubeconfig) entra() bool { return k.token == "" && len(k.tls.CertData) == 0 }

func parseKubeconfig(text []byte) (kubeconfig, error) {
	var file struct {
		Clusters []struct {
			Cluster struct {
				Server string
				CA     string `yaml:"certificate-authority-data"`
			}
		}
		Users []struct {
			User struct {
				Token       string
				Certificate string `yaml:"client-certificate-data"`
				Key         string `yaml:"client-key-data"`
			}
		}
	}
	if yaml.Unmarshal(text, &file) != nil || len(file.Clusters) != 1 || len(file.Users) != 1 {
		return kubeconfig{}, errKubeconfig
	}
	cluster := file.Clusters[0].Cluster
	user := file.Users[0].User
	server, errServer := url.Parse(cluster.Server)
	ca, errCA := base64.StdEncoding.DecodeString(cluster.CA)
	certificate, errCertificate := base64.StdEncoding.DecodeString(user.Certificate)
	key, errKey := base64.StdEncoding.DecodeString(user.Key)
	if errors.Join(errServer, errCA, errCertificate, errKey) != nil || server.Hostname() == "" {
		return kubeconfig{}, errKubeconfig
	}
	return kubeconfig{
		server: &url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path},
		tls:    rest.TLSClientConfig{CAData: ca, CertData: certificate, KeyData: key},
		token:  user.Token,
	}, nil
}
