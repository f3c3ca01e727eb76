package cluster

import (
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func (c *Cluster) client() (kubernetes.Interface, error) {
	connection, err := c.Connection()
	if err != nil {
		return nil, err
	}
	connection.ContentType = runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(connection)
}

// Connection is the administrator's, with no rate limit.
func (c *Cluster) Connection() (*rest.Config, error) {
	if err := c.RequireRunning(); err != nil {
		return nil, err
	}
	connection, err := clientcmd.NewDefaultClientConfig(*c.entry().Config(), nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	connection.QPS = -1
	connection.DisableCompression = true
	connection.Proxy = http.ProxyURL(nil) // The server is on this machine.
	return connection, nil
}

func (c *Cluster) metadataClient() (metadata.Interface, error) {
	connection, err := c.Connection()
	if err != nil {
		return nil, err
	}
	return metadata.NewForConfig(connection)
}
